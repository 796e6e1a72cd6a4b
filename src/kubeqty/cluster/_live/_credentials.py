"""Which of a kubeconfig user's credentials kubectl would send. No message may quote one."""

import base64
import json
import os
import time
from math import inf
from typing import Any

from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._live._kubeconfig import Kubeconfig

_BEFORE_A_PLUGIN = {
    "token",
    "tokenFile",
    "username",
    "client-certificate",
    "client-certificate-data",
}


class CredentialError(IngestError):
    """There is no credential to send. There may be one the next time."""


def uses_tls(server: str) -> bool:
    return server.lower().startswith("https://")


def credentials_of(kubeconfig: Kubeconfig) -> tuple[dict[str, Any], float]:
    """Settings for the official client, and the Unix time at which they run out."""
    user = dict(kubeconfig.user) if uses_tls(kubeconfig.cluster.get("server", "")) else {}
    if os.path.isfile(user.get("tokenFile", "")):
        user.pop("token", None)
    if user.keys() & _BEFORE_A_PLUGIN:
        user.pop("exec", None)
    if user.get("auth-provider", {}).get("name") != "oidc":
        return user, inf
    # The client would spend the refresh token, of which an issuer may accept only the newest.
    token = (user.pop("auth-provider").get("config") or {}).get("id-token") or ""
    expiry = _expiry_of(token)
    if expiry <= time.time():
        raise CredentialError(
            "the OIDC id-token has expired or is missing, and kubeqty does not spend your refresh "
            "token: run any kubectl command to renew it, or log in through an exec plugin"
        )
    return user | {"token": token}, expiry


def _expiry_of(id_token: str) -> float:
    try:
        claims = json.loads(base64.urlsafe_b64decode(f"{id_token.split('.')[1]}=="))
    except (IndexError, ValueError):
        return 0
    return float(claims.get("exp", inf))
