"""An older volume says by its labels which zones and regions it is in."""

from __future__ import annotations

from kubeqty.cluster._scheduling._filters._filter import (
    Filter,
    Fixed,
    Refusal,
)
from kubeqty.cluster._scheduling._nodes._kernel import Mask
from kubeqty.cluster._scheduling._nodes._table import NodeTable
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._volumes._claims import VolumeClaim

_MODERN = ("topology.kubernetes.io/zone", "topology.kubernetes.io/region")
_KEYS = {key.replace("topology", "failure-domain.beta"): key for key in _MODERN}
_KEYS |= {key: key for key in _MODERN}


def volume_zone(question: Question, claims: list[VolumeClaim]) -> list[Filter]:
    table = question.simulation.table
    refusals = [
        (
            Refusal("volume_zone", f"is not in the zone of the claim {each.name}"),
            _outside(table, key, each.volume.labels[key].split("__")),
        )
        for each in claims
        if each.volume and each.source.claim
        for key in _KEYS
        if key in each.volume.labels
    ]
    return [Fixed(refusals)] if refusals else []


def _outside(table: NodeTable, key: str, values: list[str]) -> Mask:
    """A node with none of these labels passes. One with no beta label goes by the modern one."""
    labelled = inside = 0
    for each in _KEYS:
        labelled |= table.domains(each).labelled
    own, modern = table.domains(key), table.domains(_KEYS[key])
    for value in map(str.strip, values):
        inside |= own.mask(value) | modern.mask(value) & ~own.labelled
    return labelled & ~inside
