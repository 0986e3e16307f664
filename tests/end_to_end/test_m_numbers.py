"""M's decimal arithmetic beside Python's, and the document's culture."""

import decimal
import operator
import random

from tests.support.m import Case, check_cases, evaluate

EXACT = decimal.Context(prec=100, rounding=decimal.ROUND_HALF_EVEN)
OPERATIONS = {
    "Value.Add": operator.add,
    "Value.Subtract": operator.sub,
    "Value.Multiply": operator.mul,
    "Value.Divide": operator.truediv,
    "Number.Mod": operator.mod,
}


def as_dotnet_decimal(exact):
    """The nearest number of 96 bits and at most 28 places, as text."""
    for places in range(28, -1, -1):
        rounded = round(exact, places)
        if abs(rounded.scaleb(places)) < 2**96:
            return f"{rounded.normalize():f}" if rounded else "0"
    return "Infinity" if exact > 0 else "-Infinity"


def test_decimal_arithmetic_is_correctly_rounded(weft):
    chance = random.Random(6)

    def draw():
        digits = chance.randrange(1, 2 ** chance.choice((4, 30, 64, 96)))
        return decimal.Decimal(chance.choice((-1, 1)) * digits).scaleb(-chance.randrange(29))

    with decimal.localcontext(EXACT):
        sums = [(name, draw(), draw()) for name in OPERATIONS for _ in range(300)]
        expected = [as_dotnet_decimal(OPERATIONS[name](left, right)) for name, left, right in sums]
    calls = ", ".join(f'run({name}, "{left:f}", "{right:f}")' for name, left, right in sums)
    source = f"""let run = (operate, left, right) =>
        Number.ToText(operate(Decimal.From(left), Decimal.From(right), Precision.Decimal), null, "")
    in {{{calls}}}"""
    assert evaluate(weft, source)["value"] == expected


def test_the_documents_culture_is_the_default(weft):
    cases = {
        "Culture.Current": '"de-DE"',
        'Number.From("1.234,5")': "1234.5",
        "Number.ToText(0.5)": '"0,5"',
        'Date.From("3.4.2021")': "#date(2021, 4, 3)",
        "Date.DayOfWeek(#date(2021, 4, 5))": "0",
        'Number.From("1.5", "en-US")': "1.5",
    }
    check_cases(weft, [Case("de-DE", *case) for case in cases.items()], "--culture", "de-DE")
