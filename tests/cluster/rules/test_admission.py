import pytest

from kubeqty.cluster import ClusterState
from tests.cluster.objects import ready_node
from tests.cluster.rules.validation_cases import CASES, pod_of


@pytest.mark.parametrize(("spec", "is_taken"), CASES)
def test_validation(spec, is_taken):
    found = ClusterState.load(ready_node("n1", "a"), kubernetes="1.34").fit(pod_of(spec))
    assert found.reasons == ({} if is_taken else {"n1": ["admission"]})
