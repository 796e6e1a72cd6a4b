"""kubeqty explain"""

from collections.abc import Iterator

import click

from kubeqty._cli import _data, _options
from kubeqty._cli._inputs import release_of, workloads_in
from kubeqty._cli._terminal import complain, for_people, printable, show
from kubeqty.cluster import Decision, explain_pod

Explanation = dict[str, dict[str, Decision]]


@click.command()
@click.argument("manifests", metavar="MANIFEST...", nargs=-1, required=True, type=_options.PATH)
@_options.output()
@_options.kubernetes
def explain(manifests: tuple[str, ...], output: str, kubernetes: str | None) -> None:
    """Show what decides a pod's requests and limits.

    MANIFEST holds pods or workloads, as YAML or JSON. Each pod template gets an answer.
    """
    answers = []
    for each in workloads_in(manifests):
        if each.pod["spec"]["containers"] or not each.note:
            answers.append((each.name, explain_pod(each, **release_of(kubernetes))))
        else:
            complain(f"skipped {each.name}: {each.note}")
    if output in _data.FORMS:
        entries = [{"name": name, **_as_data(each)} for name, each in answers]
        show([_data.text_of({"workloads": entries}, output)])
    else:
        show([printable(line) for answer in answers for line in ("", *_lines(*answer))][1:])


def _as_data(explanation: Explanation) -> dict[str, object]:
    return {
        side: {
            resource: {
                "amount": str(amount),
                "parts": [{"source": why, "amount": str(part)} for why, part in parts],
            }
            for resource, (amount, parts) in decisions.items()
        }
        for side, decisions in explanation.items()
    }


def _lines(name: str, explanation: Explanation) -> Iterator[str]:
    yield name
    for side, decisions in explanation.items():
        yield f"  {side}" if decisions else f"  {side}: none"
        for resource, (amount, parts) in decisions.items():
            aside = "" if for_people(amount) == str(amount) else f" ({for_people(amount)})"
            yield f"    {resource} = {amount}{aside}"
            yield from (f"      {for_people(part):>10}  {why}" for why, part in parts)
