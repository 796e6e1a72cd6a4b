"""A share of a device lies on one device."""

from functools import cache

import pytest

from kubeqty import fits


def can_hold(capacity, amounts, size):
    """Tries every device for every share. One device has `size` units."""

    @cache
    def assign(free, parts):
        return not parts or any(
            assign(tuple(sorted([*free[:n], left - parts[0], *free[n + 1 :]])), parts[1:])
            for n, left in enumerate(free)
            if left >= parts[0]
        )

    def split(amount):
        return [size] * (amount // size) + [amount % size] * bool(amount % size)

    parts = sorted((part for each in amounts for part in split(each)), reverse=True)
    return sum(parts) <= capacity and assign(tuple(split(capacity)), tuple(parts))


def test_fits_beside_a_search():
    for demand in range(1, 35):
        for capacity in range(46):
            times = fits({"gpu": f"{demand}00m"}, {"gpu": f"{capacity}00m"}).replicas
            assert can_hold(capacity, [demand] * times, 10), (demand, capacity)
            assert not can_hold(capacity, [demand] * (times + 1), 10), (demand, capacity)


@pytest.mark.parametrize(
    ("name", "devices", "times"),
    [
        *[(each, None, 2) for each in ("gpu", "GPU", "nvidia.com/gpu", "TPU", "NPU", "hpu")],
        ("neuron_cores", None, 2),
        *[(each, None, 3) for each in ("cpu", "gpu_memory", "gpu/slots", "vgpu")],
        ("gpu", [], 3),
        ("gpu", ["card"], 3),
        ("card", ["card"], 2),
        ("cpu", ["cpu"], 2),
    ],
)
def test_which_resources_are_devices(name, devices, times):
    assert fits({name: 0.6}, {name: 2}, devices=devices).replicas == times


def test_huge_and_tiny_amounts_are_counted_and_not_listed():
    assert fits({"gpu": 0.6}, {"gpu": 10**18}).replicas == 10**18
    assert fits({"gpu": "3n"}, {"gpu": 10**18}).replicas == 333_333_333 * 10**18


@pytest.mark.parametrize("devices", ["gpu", [1], [None]])
def test_devices_must_be_a_list_of_names(devices):
    with pytest.raises(TypeError, match="a list of resource names"):
        fits({"gpu": 1}, {"gpu": 1}, devices=devices)


@pytest.mark.parametrize("given", ["fpga", "FPGA", "example.com/FPGA"])
def test_given_devices_are_matched_as_the_default_ones_are(given):
    name = "example.com/FPGA"
    assert fits({name: "0.6"}, {name: 2}, devices=[given]).replicas == 2
