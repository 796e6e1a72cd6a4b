"""Whether each paged list has come whole. Its pages may come in any order."""

from __future__ import annotations

from typing import NamedTuple

from kubeqty.cluster._schema._changes import Page


class _Listing(NamedTuple):
    version: str  # All pages of one list have the same.
    sizes: dict[str, int]  # By the token of the next page, so the last page's is under "".
    wanted: int  # How many items the pages have promised


class Pages:
    """It never changes, so stores may share one."""

    def __init__(self, listings: dict[str, _Listing] | None = None) -> None:
        self._listings = listings or {}

    def with_pages(self, pages: list[Page]) -> Pages:
        listings = {
            kind: listing._replace(sizes=listing.sizes.copy())
            for kind, listing in self._listings.items()
        }
        for page in pages:
            listing = listings.get(page.kind)
            if not listing or (page.version and listing.version not in ("", page.version)):
                listing = _Listing(page.version, {}, 0)
            listing.sizes[page.next_page] = max(page.size, listing.sizes.get(page.next_page, 0))
            wanted = max(listing.wanted, page.size + page.remaining)
            listings[page.kind] = listing._replace(wanted=wanted)
        return Pages(listings)

    def with_whole(self, kind: str) -> Pages:
        return Pages(self._listings | {kind: _Listing("", {"": 0}, 0)})

    def without(self, kind: str) -> Pages:
        return Pages({name: each for name, each in self._listings.items() if name != kind})

    def is_whole(self, kind: str) -> bool:
        return kind in self._listings and not self._gap(kind)

    def lacks_some(self, kind: str) -> bool:
        return kind in self._listings and bool(self._gap(kind))

    def warnings(self) -> list[str]:
        return [
            f"the {kind}List is paged, and the input lacks {gap}"
            for kind in sorted(self._listings)
            if (gap := self._gap(kind))
        ]

    def _gap(self, kind: str) -> str:
        _, sizes, wanted = self._listings[kind]
        if "" not in sizes:
            return "its last page"
        return "a page" if sum(sizes.values()) < wanted else ""
