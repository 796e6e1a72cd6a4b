import pytest

from kubeqty import Quantity
from kubeqty.integrations.metaflow import batch_resource_requirements, kubernetes_resources


@pytest.mark.parametrize(
    ("memory", "mib"),
    [
        (4096, 4096),
        ("8192.0", 8192),
        ("4Gi", 4096),
        ("4G", 3815),
        ("4e9", 3815),
        (Quantity(2**30), 1024),
        (4.5, 5),
    ],
)
def test_both_platforms_get_the_same_memory(memory, mib):
    requests, limits = kubernetes_resources(cpu="250m", memory=memory, disk=memory)
    assert requests == {"cpu": "0.25", "memory": f"{mib}Mi", "ephemeral-storage": f"{mib}Mi"}
    assert limits == {}
    assert batch_resource_requirements(cpu="250m", memory=memory) == [
        {"type": "VCPU", "value": "0.25"},
        {"type": "MEMORY", "value": str(mib)},
    ]


def test_guaranteed_and_the_present_unit():
    requests, limits = kubernetes_resources(
        cpu=2.0, memory=4096, disk="1Gi", qos="guaranteed", unit="M"
    )
    assert requests == limits == {"cpu": "2", "memory": "4096M", "ephemeral-storage": "1074M"}
    with pytest.raises(ValueError, match="'BestEffort'"):
        kubernetes_resources(cpu=1, memory=1, disk=1, qos="BestEffort")


def test_gpus():
    assert batch_resource_requirements(cpu=1, memory=4, gpu="2")[-1] == {
        "type": "GPU",
        "value": "2",
    }


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *[("memory", value) for value in (3, "4GB", "512m", "8Ei", float("nan"), None)],
        *[("cpu", 0), ("cpu", -1), ("gpu", 0.5)],
    ],
)
def test_bad_input_names_the_field_and_the_value(field, value):
    with pytest.raises(ValueError, match=f"^{field}: .*{value}"):
        batch_resource_requirements(**{"cpu": 1, "memory": 4096, field: value})
