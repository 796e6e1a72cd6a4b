"""A live cluster's state, read once."""

import os
from collections.abc import Iterable, Mapping
from contextlib import closing

from kubeqty._public import public
from kubeqty.cluster._live._api import Api
from kubeqty.cluster._live._followers import Followers
from kubeqty.cluster._live._scope import scope_of
from kubeqty.cluster._state import ClusterState


@public
def snapshot(
    api_client: object = None,
    *,
    kubeconfig: str | os.PathLike[str] | None = None,
    context: str | None = None,
    policies: bool | Iterable[str] = True,
    usage: bool = False,
    kubernetes: str | None = None,
    namespace: str | None = None,
    selector: str | Mapping[str, str] | None = None,
    annotations: Iterable[str] = (),
    request_timeout: float | None = None,
) -> ClusterState:
    """List a live cluster's nodes and unfinished pods. A failure raises `IngestError`.

    `policies` also reads all else that decides where a pod goes, or only these families of it:
    "namespaces", "admission", "budgets", "storage" and "devices". What is not read is a doubt in
    each answer that it could change. `usage` reads the metrics API. `kubernetes` is the release
    whose rules apply; by default the server is asked.

    With `namespace` or `selector`, the server is asked for those pods and for no node or policy.
    `annotations` are the keys to keep. After `request_timeout` seconds it gives up.
    """
    api = Api(api_client, kubeconfig, context, scope_of(namespace, selector), request_timeout)
    with closing(Followers(api, policies, usage, kubernetes, annotations)) as followers:
        return ClusterState._of(followers.synced(watch=False).frozen())
