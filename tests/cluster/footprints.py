"""Compares the native footprints with the Python rule. The tests and the fuzzer both use it."""

from kubeqty.cluster._ingest import named_in_errors, read_source
from kubeqty.cluster._ingest._documents import Reader
from kubeqty.cluster._rules._accounting import footprint_of
from kubeqty.cluster._rules._releases import release_named
from kubeqty.cluster._schema._records import Pod

RELEASES = [release_named(f"1.{minor}") for minor in (33, 34, 36, 37, 38)]


def resources_of(source):
    with named_in_errors(source):
        changes = [each for batch in read_source(source, Reader(RELEASES[0])) for each in batch]
    return [each.resources for each in changes if isinstance(each, Pod)]


def parts_of(footprint):
    names = [name for name in dir(footprint) if not name.startswith("_")]
    return {name: part for name in names if not callable(part := getattr(footprint, name))}


def checked_footprints(sections):
    """Returns how many of the sections were usual."""
    from kubeqty.cluster._decode._native import usual_footprint

    found = [(each, usual) for each in sections if (usual := usual_footprint(each.data))]
    for section, usual in found:
        for release in RELEASES:
            assert parts_of(usual) == parts_of(footprint_of(release, section.value())), release
    return len(found)
