import pickle
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction

import pytest

from kubeqty import Quantity, QuantityError, Resources, fits


def test_arithmetic_treats_a_missing_name_as_zero():
    a, b = Resources({"cpu": "1", "memory": "1Gi"}), Resources({"cpu": "250m", "gpu": 1})
    assert a + b == Resources({"cpu": "1250m", "memory": "1Gi", "gpu": 1}) == sum([a, b])
    assert a - b == Resources({"cpu": "750m", "memory": "1Gi", "gpu": -1})
    assert a * 2 == 2 * a == Resources({"cpu": 2, "memory": "2Gi"})
    with pytest.raises(TypeError):
        a * "2"


def test_it_is_an_immutable_hashable_value():
    source = {"cpu": "1", "memory": "1Ki"}
    resources = Resources(source)
    source["cpu"] = "2"
    assert resources["cpu"] == Quantity(1)
    assert hash(resources) == hash(Resources({"memory": 1024, "cpu": "1000m"}))
    assert pickle.loads(pickle.dumps(resources)) == resources
    with pytest.raises(TypeError):
        resources["cpu"] = Quantity(2)


def test_scheduler_units_round_up():
    resources = Resources({"cpu": "100100u", "memory": "1.1Gi", "ephemeral-storage": "10E"})
    assert resources.to_scheduler_units() == {
        "cpu": 101,
        "memory": 1181116007,
        "ephemeral-storage": 10**19,
    }


def test_fits_is_exact():
    fit = fits({"cpu": 0.1}, {"cpu": 2})
    assert fit and fit.replicas == 20 and not fit.shortfalls
    assert pickle.loads(pickle.dumps(fit)) == fit


def test_shortfalls_name_what_is_missing():
    fit = fits({"cpu": 16, "memory": "1G", "gpu": 1, "x": 1}, {"cpu": 4, "memory": "1Gi", "x": -1})
    assert not fit and fit.replicas == 0
    assert fit.shortfalls == Resources({"cpu": 12, "gpu": 1, "x": 2})


@pytest.mark.parametrize("demand", [{}, {"cpu": 0}])
def test_asking_for_nothing_always_fits(demand):
    fit = fits(demand, {"cpu": -1})
    assert fit and fit.replicas is None


@pytest.mark.parametrize("bad", [float("nan"), float("inf"), "NaN", "8GB", "", None, True])
def test_what_cannot_be_read_never_fits(bad):
    for demand, capacity in ({"memory": bad}, {"memory": 1}), ({"cpu": 1}, {"memory": bad}):
        with pytest.raises(QuantityError, match=r"^memory: "):
            fits(demand, capacity)


def test_a_capped_demand_never_fits():
    assert not fits({"memory": "16Ei"}, {"memory": "1Ti"})
    with pytest.raises(OverflowError, match="memory: '16Ei'"):
        fits({"memory": "16Ei"}, {"memory": "8Ei"})


def test_a_negative_demand_is_refused():
    with pytest.raises(QuantityError, match="cpu: '-1' is negative"):
        fits({"cpu": "-1"}, {"cpu": 1})


def test_headroom():
    resources = Resources({"cpu": "1", "memory": "1Gi"})
    expected = {"cpu": "1200m", "memory": "1288490188800m"}
    for factor in 1.2, Decimal("1.2"), Fraction(6, 5):
        assert (resources * factor).to_dict() == (factor * resources).to_dict() == expected
    with pytest.raises(QuantityError, match="finite"):
        Resources() * float("nan")


def test_the_way_back_from_scheduler_units():
    counts = {"cpu": 1500, "memory": 2**30, "pods": -1, "x.io/y": 10**30}
    resources = Resources.from_scheduler_units(counts)
    assert resources.to_dict() == {
        "cpu": "1500m",
        "memory": "1Gi",
        "pods": "-1",
        "x.io/y": "1000000000000E",
    }
    assert resources.to_scheduler_units() == counts
    for bad in "1500", 1.5, True, None:
        with pytest.raises(QuantityError, match="cpu: scheduler units are integers"):
            Resources.from_scheduler_units({"cpu": bad})


class Shape(Resources):
    pass


def test_it_is_a_mapping():
    resources = Shape({"cpu": 1})
    assert isinstance(resources, Mapping) and {**resources} == resources == {"cpu": 1}
    assert resources.keys() & {"cpu"} and resources.get("gpu", 0) == 0 and resources != [1]
    assert type(pickle.loads(pickle.dumps(resources))) is Shape
    assert (Resources.__module__, Resources.__qualname__) == ("kubeqty", "Resources")
    with pytest.raises(KeyError):
        resources["gpu"]
    match Resources(resources):
        case {"cpu": cpu}:
            assert cpu == 1
        case _:
            pytest.fail("no mapping to `match`")
