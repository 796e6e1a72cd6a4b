"""The scaler's simulated days: the worst of ten seeds, as a share of the day's ceiling."""

import pytest

from tests.cluster.days.living import run
from tests.cluster.days.scenarios import SCENARIOS


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_a_day(figure, scenario):
    days = [run(scenario, seed) for seed in range(10)]
    assert [figures.misses(scenario) for figures in days] == [[]] * 10
    most_money, most_waiting, *_ = scenario.ceilings
    money = max(figures.money / figures.money_bound for figures in days) / most_money
    waiting = max(figures.waiting / figures.wait_bound for figures in days) / most_waiting
    figure(f"The day `{scenario.name}`", f"{money:.0%} of the money, {waiting:.0%} of the waiting")
