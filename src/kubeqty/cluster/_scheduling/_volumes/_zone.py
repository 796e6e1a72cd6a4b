"""Where older volumes are: by their labels, or by keys that the scheduler translates."""

from kubeqty.cluster._rules._volumes import ZONE
from kubeqty.cluster._scheduling._filter import Filter, Fixed
from kubeqty.cluster._scheduling._nodes._kernel import Mask, without
from kubeqty.cluster._scheduling._nodes._table import NodeTable
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._refusals import Reason, Refusal
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._scheduling._volumes._claims import VolumeClaim
from kubeqty.cluster._schema._common import NodeSelector
from kubeqty.cluster._schema._kinds import CSI_NODE
from kubeqty.cluster._schema._storage import MIGRATED, PersistentVolume

_MODERN = (ZONE, "topology.kubernetes.io/region")
_KEYS = {key.replace("topology", "failure-domain.beta"): key for key in _MODERN}
_KEYS |= {key: key for key in _MODERN}
# For a disk that Kubernetes once attached itself: that plugin, and the key of its driver's zone
_MIGRATED = {
    "aws_disk": ("kubernetes.io/aws-ebs", "topology.ebs.csi.aws.com/zone"),
    "gce_disk": ("kubernetes.io/gce-pd", "topology.gke.io/zone"),
}


def volume_zone(question: Question, claims: list[VolumeClaim]) -> list[Filter]:
    refusals = []
    for wanted in claims:
        labels = wanted.volume.labels if wanted.volume and wanted.source.claim else {}
        refusal = Refusal(Reason.VOLUME_ZONE, f"is not in the zone of the claim {wanted.name}")
        for key in _KEYS.keys() & labels:
            refusals.append((refusal, _outside(question.simulation.table, key, labels[key])))
    return [Fixed(refusals)] if refusals else []


def reach_of(simulation: Simulation, volume: PersistentVolume) -> Mask:
    """For a bound volume. A node of which the store has no CSINode may match in either way."""
    reach = simulation.reached_by(volume.affinity)
    for source, (plugin, zone_key) in _MIGRATED.items():
        if volume.affinity and getattr(volume, source):
            translated = simulation.reached_by(_translated(volume.affinity, zone_key))
            migrated, others = simulation.cached(_by_migration, plugin)
            return without(reach, migrated) | without(translated, others)
    return reach


def _outside(table: NodeTable, key: str, written: str) -> Mask:
    """A node with none of these labels passes. One with no beta label goes by the modern one."""
    labelled = inside = 0
    for known in _KEYS:
        labelled |= table.domains(known).labelled
    own, modern = table.domains(key), table.domains(_KEYS[key])
    for value in map(str.strip, written.split("__")):
        inside |= own.mask(value) | without(modern.mask(value), own.labelled)
    return without(labelled, inside)


def _translated(affinity: NodeSelector, zone_key: str) -> NodeSelector:
    keys = {old: zone_key if new == ZONE else new for old, new in _KEYS.items()}
    terms = []
    for term in affinity.terms:
        expressions = [e._replace(key=keys.get(e.key, e.key)) for e in term.expressions]
        terms.append(term._replace(expressions=tuple(expressions)))
    return NodeSelector(tuple(terms))


def _by_migration(simulation: Simulation, plugin: str) -> tuple[Mask, Mask]:
    """The nodes that have handed the plugin's disks to a driver, and those that have not."""
    known = simulation.store.contents(CSI_NODE)
    plugins = {name: node.marks.get(MIGRATED, "").split(",") for name, node in known.items()}
    names = [name for name in known if plugin in plugins[name]]
    migrated = simulation.table.mask_of(names)
    return migrated, without(simulation.table.mask_of(known), migrated)
