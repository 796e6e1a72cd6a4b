"""The scaler meets each day's targets. The benchmarks run ten seeds."""

import pytest

from tests.cluster.days.living import run
from tests.cluster.days.scenarios import SCENARIOS


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
@pytest.mark.slow
def test_a_day(scenario):
    figures = run(scenario, 0)
    assert figures.money and figures.misses(scenario) == [], figures
