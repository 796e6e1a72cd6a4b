"""Whether each paged list has come whole. Its pages may come in any order."""

from __future__ import annotations

from typing import NamedTuple

from kubeqty.cluster._model._changes import Page


class _Listing(NamedTuple):
    version: str  # All pages of one list have the same.
    sizes: dict[str, int]  # By the token of the next page, so the last page's is under "".
    wanted: int  # How many items the pages have promised


class Pages:
    def __init__(self) -> None:
        self._listings: dict[str, _Listing] = {}

    def copy(self) -> Pages:
        twin = Pages()
        twin._listings = {
            kind: listing._replace(sizes=listing.sizes.copy())
            for kind, listing in self._listings.items()
        }
        return twin

    def add(self, page: Page) -> None:
        listing = self._listings.get(page.kind)
        if not listing or (page.version and listing.version not in ("", page.version)):
            listing = _Listing(page.version, {}, 0)
        listing.sizes[page.next_page] = max(page.size, listing.sizes.get(page.next_page, 0))
        wanted = max(listing.wanted, page.size + page.remaining)
        self._listings[page.kind] = listing._replace(wanted=wanted)

    def listed_whole(self, kind: str) -> None:
        self._listings[kind] = _Listing("", {"": 0}, 0)

    def is_whole(self, kind: str) -> bool:
        return kind in self._listings and not self._gap(kind)

    def warnings(self, *kinds: str) -> list[str]:
        return [
            f"the {kind}List is paged, and the input lacks {gap}"
            for kind in kinds or sorted(self._listings)
            if kind in self._listings and (gap := self._gap(kind))
        ]

    def _gap(self, kind: str) -> str:
        _, sizes, wanted = self._listings[kind]
        if "" not in sizes:
            return "its last page"
        return "a page" if sum(sizes.values()) < wanted else ""
