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


@pytest.mark.parametrize(
    ("resources", "expected"),
    [
        ({"any_of": [{"cpus": 64}]}, False),
        ({"any_of": [{"cpus": 64}, {"instance_type": "m5.large"}, {"gpus": "A100"}]}, True),
        ({"cpus": 64, "ordered": [{"use_spot": True}, {"cpus": 8}]}, True),
        ({"cpus": 64, "any_of": [{"use_spot": True}]}, False),
        ({"any_of": []}, False),
        ({"gpus": "H100:8"}, False),
        ({"gpus": "A100", "accelerators": "A100"}, False),
        ({"accelerators": ["H100", "A100"]}, True),
        ({"instance_type": "p5.48xlarge", "cpus": 1}, False),
        ({"cpu": 64}, False),
        ({"cpus": 1, "use_spot": True, "disk_size": 512, "infra": "aws"}, True),
    ],
)
def test_every_key_that_sets_an_amount_counts(resources, expected):
    assert task_fits(resources, FREE) is task_fits({"resources": resources}, FREE) is expected


def test_every_node_of_a_task_counts():
    task = {"name": "train", "num_nodes": 4, "resources": {"cpus": 4}}
    assert task_fits(task, FREE) and remaining(FREE, [task])["cpus"] == 0
    assert not task_fits(task | {"num_nodes": 5}, FREE)
    assert not task_fits({"num_node": 5, "resources": {"cpus": 4}}, FREE)


@pytest.mark.parametrize(
    "task", [{"any_of": [{"cpus": 1}, {"cpus": 2}]}, {"instance_type": "m5.large"}, {"cpu": 1}]
)
def test_remaining_refuses_a_task_of_unknown_size(task):
    with pytest.raises(ValueError, match=r"running\[0\]"):
        remaining(FREE, [task])


@pytest.mark.parametrize("written", [{"A100": 1, "H100": 2}, {"A100:1": None, "H100:2": None}])
def test_a_mapping_of_accelerators_wants_any_one(written):
    task = {"resources": {"accelerators": written}}
    offers = ["A100:1", "H100:2", "H100:1", "V100:8"]
    assert [task_fits(task, {"accelerators": each}) for each in offers] == [
        True,
        True,
        False,
        False,
    ]
