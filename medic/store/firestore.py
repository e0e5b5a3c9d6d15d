"""The store of a deployed bot, on Firestore.

It uses write preconditions, because transactions that compete for a document can starve.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from google.api_core import exceptions
from google.api_core.datetime_helpers import DatetimeWithNanoseconds
from google.api_core.retry import Retry
from google.auth.exceptions import GoogleAuthError
from google.cloud import firestore

from medic.errors import TemporaryError
from medic.model.record import EXPIRES_AT
from medic.sign_in import credentials_error
from medic.store.base import Bounds, ConflictError, Store
from medic.store.queries import COLLECTION, INDEXED, Query
from medic.store.rows import Row, Value

# With `retry=None` a failed query crashes inside the client, and by default it retries for ever.
_ONCE: dict[str, Any] = {"retry": Retry(predicate=lambda _: False), "timeout": 10.0}
_CONFLICTS = (
    exceptions.AlreadyExists,
    exceptions.FailedPrecondition,
    exceptions.NotFound,
    exceptions.Aborted,
)


class FirestoreStore(Store):
    longest_search = 2000

    def __init__(self, client: firestore.Client) -> None:
        self._client = client
        self._records = client.collection(COLLECTION)

    def sweep(self, now: datetime) -> None:
        """Does nothing, because the collection's TTL policy deletes expired records."""

    def _read(self, key: str) -> Row | None:
        if "/" in key:  # Firestore would take it for a path.
            return None
        with _translate_errors():
            snapshot = self._records.document(key).get(**_ONCE)
        return _row(snapshot) if snapshot.exists else None

    def _read_many(self, keys: Sequence[str]) -> list[Row]:
        references = [self._records.document(key) for key in keys if "/" not in key]
        with _translate_errors():
            snapshots = self._client.get_all(references, **_ONCE) if references else ()
            return [_row(each) for each in snapshots if each.exists]

    def _page(
        self, query: Query, equal: Value | None, within: Bounds, after: Row | None
    ) -> list[Row]:
        direction = "DESCENDING" if query.descending else "ASCENDING"
        search = self._records.order_by(query.order, direction=direction)
        search = search.order_by("__name__", direction=direction)
        search = search.limit(self.page_size * query.pages)
        if query.equal:
            search = search.where(filter=firestore.FieldFilter(query.equal, "==", equal))
        for sign, bound in zip((">=", "<="), within, strict=True):
            if bound is not None:
                search = search.where(filter=firestore.FieldFilter(query.order, sign, bound))
        if after:
            cursor = {query.order: after.fields[query.order], "__name__": after.key}
            search = search.start_after(cursor)
        with _translate_errors():
            return [_row(snapshot) for snapshot in search.get(**_ONCE)]

    def _key_page(self, start: str, end: str, after: Row | None) -> list[Row]:
        if "/" in start + end:
            return []
        search = self._records.order_by("__name__").limit(self.page_size)
        search = search.end_before({"__name__": end})
        if after:
            search = search.start_after({"__name__": after.key})
        else:
            search = search.start_at({"__name__": start})
        with _translate_errors():
            return [_row(snapshot) for snapshot in search.get(**_ONCE)]

    def _write(self, rows: Sequence[Row]) -> list[str]:
        batch = self._client.batch()
        for row in rows:
            reference = self._records.document(row.key)
            if row.revision is None:
                batch.create(reference, {"body": row.body, **row.fields})
                continue
            read_at = DatetimeWithNanoseconds.from_rfc3339(row.revision).timestamp_pb()
            # Only `update` takes a precondition, and it keeps the fields that it is not given.
            batch.update(
                reference,
                {**dict.fromkeys(INDEXED, firestore.DELETE_FIELD), "body": row.body, **row.fields},
                option=self._client.write_option(last_update_time=read_at),
            )
        with _translate_errors():
            try:
                results = batch.commit(**_ONCE)
            except _CONFLICTS as error:
                raise ConflictError(f"{rows[0].key}: {error.message}") from error
        return [each.update_time.rfc3339() for each in results]

    def _set_expiry(self, keys: Sequence[str], at: datetime | None) -> None:
        batch = self._client.batch()
        for key in keys:
            batch.update(self._records.document(key), {EXPIRES_AT: at or firestore.DELETE_FIELD})
        with _translate_errors():
            try:
                batch.commit(**_ONCE)
            except exceptions.NotFound:  # One missing document fails the whole batch.
                for key in keys if len(keys) > 1 else ():
                    self._set_expiry([key], at)


@contextmanager
def _translate_errors() -> Iterator[None]:
    """Makes every error temporary, even a refusal, so messages wait until the store is fixed."""
    try:
        yield
    except (exceptions.GoogleAPIError, GoogleAuthError) as error:
        if auth_error := credentials_error(error):
            raise auth_error from None
        raise TemporaryError(f"Firestore: {error}") from error


def _row(snapshot: Any) -> Row:
    fields = snapshot.to_dict() or {}
    return Row(snapshot.id, fields.pop("body", ""), fields, snapshot.update_time.rfc3339())
