"""Seeded random writes by several engines on one table. tests/stress runs more and longer ones."""

import pytest

from tests.support.delta_sequences import LAYOUTS, Sequence


@pytest.mark.parametrize(("seed", "layout"), list(enumerate(LAYOUTS)))
def test_weft_and_delta_rs_agree_with_the_model(weft, seed, layout):
    sequence = Sequence(weft, seed, layout)
    sequence.write(steps=12)
    sequence.check_every_version()
    sequence.check_filters(count=8)


@pytest.mark.parametrize(("seed", "layout"), [(11, "mapped"), (12, "vectors")])
def test_spark_agrees_too(weft, spark, seed, layout):
    sequence = Sequence(weft, seed, layout, spark)
    sequence.write(steps=8)
    sequence.check_every_version()
    sequence.check_filters(count=6)
