"""Longer sequences of random writes by weft, delta-rs and Spark, in every layout."""

import pytest

from tests.support.delta_sequences import LAYOUTS, Sequence


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("seed", [101, 102])
def test_all_three_agree_with_the_model(weft, spark, seed, layout):
    sequence = Sequence(weft, seed, layout, spark)
    sequence.write(steps=20)
    sequence.check_every_version()
    sequence.check_filters(count=20)
