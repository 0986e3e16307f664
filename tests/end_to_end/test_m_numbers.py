"""M's decimal arithmetic beside Python's, its cultures, and text that makes no sense."""

import decimal
import operator
import random

from tests.support.m import Case, check_cases, evaluate, m_text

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


def test_each_culture_reads_what_it_writes(weft):
    cultures = (
        "en-US en-GB en-AU en-CA en-IN en-ZA de-DE de-AT de-CH fr-FR fr-CA es-ES es-MX it-IT pt-BR "
        "pt-PT nl-NL sv-SE da-DK nb-NO fi-FI pl-PL cs-CZ hu-HU ru-RU uk-UA tr-TR el-GR ja-JP ko-KR "
        "zh-CN zh-TW vi-VN id-ID th-TH he-IL de fr"
    )
    moment = "#datetime(2021, 3, 4, 17, 6, 7)"
    day = "#date(2021, 3, 4)"
    trips = {
        'Number.From(Number.ToText(-1234567, "N", {0}), {0})': "-1234567",
        'Number.From(Number.ToText(-1234567, "C", {0}), {0})': "-1234567",
        'Number.From(Number.ToText(-0.125, "P1", {0}), {0})': "-0.125",
        "Date.From(Text.From({day}, {0}), {0})": day,
        'Date.From(Date.ToText({day}, "D", {0}), {0})': day,
        "DateTime.From(Text.From({moment}, {0}), {0})": moment,
    }
    cases = [
        Case(culture, trip.format(m_text(culture), day=day, moment=moment), expected)
        for culture in cultures.split()
        for trip, expected in trips.items()
    ]
    check_cases(weft, cases)


def test_any_text_gives_a_value_or_an_error(weft):
    chance = random.Random(6)
    pieces = [*"0019#.,;:%‰Ee+-\\'\"()$ /TZdMyé", "99999999", "Mar", "PM", "2021"]
    texts = ("".join(chance.choices(pieces, k=chance.randrange(1, 12))) for _ in range(1500))
    source = f"""let uses = {{
        Number.From, Int64.From, Currency.From, Duration.From, Time.From, Value.FromText,
        DateTimeZone.From, each Date.From(_, "fa-IR"), each Number.ToText(-1e300, _),
        each Number.ToText(0.00099, _), each Date.ToText(#date(1, 1, 1), _, "ar-SA")}}
    in List.Distinct(List.TransformMany({{{", ".join(map(m_text, texts))}}},
        each uses, (text, use) => (try use(text))[HasError]))"""
    assert sorted(evaluate(weft, source)["value"]) == [False, True]
