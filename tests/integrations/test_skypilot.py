from decimal import Decimal
from types import SimpleNamespace

import pytest

from kubeqty import Quantity
from kubeqty.integrations.skypilot import remaining, task_fits

FREE = {"cpus": "16", "memory": "32", "accelerators": {"A100": 1}}


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ({}, True),
        ({"cpus": "4"}, True),
        ({"cpus": "16+"}, True),
        ({"cpus": "100"}, False),
        ({"memory": "32GB+"}, True),
        ({"memory": "32768mb"}, True),
        ({"memory": "32769Mi"}, False),
        ({"memory": Quantity("32Gi")}, True),
        ({"cpus": "8+", "memory": "4x"}, True),
        ({"cpus": 9, "memory": "4x"}, False),
        ({"memory": "1x"}, False),
        ({"accelerators": "A100"}, True),
        ({"accelerators": "A100:0.5"}, True),
        ({"accelerators": {"A100": 2}}, False),
        ({"accelerators": "H100"}, False),
    ],
)
def test_comparison_is_numeric(task, expected):
    as_object = SimpleNamespace(**dict.fromkeys(FREE) | task)
    assert task_fits(task, FREE) is task_fits(as_object, SimpleNamespace(**FREE)) is expected


@pytest.mark.parametrize("field", ["cpus", "memory"])
@pytest.mark.parametrize("bad", ["nan", "inf", float("nan"), "", "-1", "1..", "500m", True, [1]])
def test_what_cannot_be_read_does_not_fit(field, bad):
    assert not task_fits({field: bad}, FREE) and not task_fits({}, {field: bad})
    with pytest.raises(ValueError, match=rf"running\[0\].{field}"):
        remaining(FREE, [{field: bad}])


def test_unset_capacity_holds_nothing():
    assert not task_fits({"resources": {"cpus": 64}}, FREE)
    assert not task_fits({"cpus": 1}, {}) and not task_fits(None, FREE)


def test_remaining_counts_memory_per_cpu_and_keeps_zero():
    running = [
        {"cpus": 8, "memory": "3x", "accelerators": "A100:0.1"},
        {"cpus": "8+", "memory": "1KB"},
    ]
    left = remaining(FREE, iter(running))
    assert left == {
        "cpus": 0,
        "memory": Decimal("7.99999904632568359375"),
        "accelerators": {"A100": Decimal("0.9")},
    }
    assert not task_fits({"cpus": 0.1}, left) and task_fits({"memory": "8388607KB"}, left)
    assert remaining({"cpus": 1}, [{"cpus": 2}]) == {
        "cpus": 0,
        "memory": None,
        "accelerators": None,
    }
