"""A ReadWriteOncePod claim serves one pod in the whole cluster, as does a template's volumeName."""

from __future__ import annotations

from kubeqty.cluster._rules._volumes import claim_keys
from kubeqty.cluster._scheduling._filters._filter import (
    Filter,
    Refusal,
    Refusals,
)
from kubeqty.cluster._scheduling._nodes._kernel import Mask
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._volumes._claims import VolumeClaim
from kubeqty.cluster._schema._records import Pod


def volume_in_use(question: Question, claims: list[VolumeClaim]) -> list[Filter]:
    return [
        VolumeInUse(question, each)
        for each in claims
        if (each.volume if each.is_own else "ReadWriteOncePod" in each.claim.access_modes)
    ]


class VolumeInUse(Filter):
    couples_nodes = True

    def __init__(self, question: Question, wanted: VolumeClaim) -> None:
        self._key = wanted.key
        self._users = sum(question.simulation.users_of(claim_keys, wanted.key).values())
        words = f"another pod uses the claim {wanted.name}, which is ReadWriteOncePod"
        if wanted.is_own:
            words = f"each pod's claim {wanted.name} names one volume, {wanted.claim.volume_name}"
        self._refusal = Refusal("volume_in_use", words, True)

    def refusals(self, among: Mask) -> Refusals:
        return [(self._refusal, among)] if among and self._users > 0 else []

    def room(self, node: int) -> int:
        return 1

    def count(self, pod: Pod, node: int, sign: int) -> None:
        if self._key in claim_keys(pod):
            self._users += sign
