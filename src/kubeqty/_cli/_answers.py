"""The text of `kubeqty fit` and `kubeqty explain`."""

from __future__ import annotations

from kubeqty._cli._terminal import counted, printable
from kubeqty.cluster import ClusterFit, Decision


def replicas_wanted(stated: int | None, found: ClusterFit) -> int:
    """None is a DaemonSet's: one on each node that it may go to."""
    if stated is not None:
        return stated
    return len(found.nodes) + sum(why.startswith("insufficient") for why in found.rejected.values())


def is_enough(wanted: int, found: ClusterFit) -> bool:
    return found.replicas >= max(wanted, 1)  # Scaled to zero, it still asks if its pod would fit.


def fit(name: str, wanted: int, found: ClusterFit) -> str:
    """The verdict comes last, where it is seen however many nodes there are."""
    outcomes = {node: f"takes {count}" for node, count in found.nodes.items()} | found.rejected
    room = max(map(len, outcomes), default=0)
    lines = [f"  {node:<{room}}  {outcome}" for node, outcome in outcomes.items()]
    if found.unchecked:
        lines.append(f"Not checked, so the scheduler may place fewer: {', '.join(found.unchecked)}")
    verdict = "fits" if is_enough(wanted, found) else "does not fit"
    lines.append(
        f"{name} {verdict}: {counted(wanted, 'replica')} wanted, room for {found.replicas:,} "
        f"on {len(found.nodes):,} of {counted(len(outcomes), 'node')}"
    )
    return "\n".join(map(printable, lines))


def explain(name: str, explanation: dict[str, dict[str, Decision]]) -> str:
    lines = [name]
    for side, decisions in explanation.items():
        lines.append(f"  {side}" if decisions else f"  {side}: none")
        for resource, (amount, parts) in decisions.items():
            lines.append(f"    {resource} = {amount}{_aside(str(amount), amount.humanize())}")
            lines += [f"      {part.humanize():>10}  {why}" for why, part in parts]
    return "\n".join(map(printable, lines))


def _aside(exact: str, readable: str) -> str:
    return "" if readable == exact else f" ({readable})"
