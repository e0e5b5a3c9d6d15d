"""Splits results into pages. Later pages show the state at the time of the first page."""

from collections.abc import Callable
from typing import Generic, TypeVar

from google.api_core.exceptions import InvalidArgument

from medic.sandbox.world import Proto

T = TypeVar("T")


class Pages(Generic[T]):
    def __init__(self, default_size: int, max_size: int) -> None:
        self._default_size = default_size
        self._max_size = max_size
        self._unread: dict[str, tuple[Proto, list[T], int, int]] = {}

    def serve(
        self, request: Proto, search: Callable[[], list[T]], empty_pages: int = 0
    ) -> tuple[list[T], str]:
        """The page that `request` asks for, and the token of the next, if there is one."""
        if request.page_size < 0:
            raise InvalidArgument("page_size must not be negative.")
        query = type(request)()
        query.CopyFrom(request)
        query.page_token, query.page_size = "", 0

        if request.page_token:
            unread = self._unread.get(request.page_token, (None, [], 0, 0))
            first_query, items, start, empty_pages = unread
            if first_query != query:
                raise InvalidArgument("page_token does not belong to this request.")
        else:
            items, start = search(), 0

        size = 0 if empty_pages else min(request.page_size or self._default_size, self._max_size)
        page, end = items[start : start + size], start + size
        if not empty_pages and len(items) <= end:
            return page, ""
        token = f"page-{len(self._unread)}"
        self._unread[token] = (query, items, end, max(empty_pages - 1, 0))
        return page, token
