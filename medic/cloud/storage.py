"""Reads bucket locations and object names from Cloud Storage. The bot never reads an object."""

from medic.cloud.calls import ONCE, reads
from medic.cloud.clients import Clients
from medic.model.evidence import Bucket


class Storage:
    def __init__(self, clients: Clients) -> None:
        self._clients = clients

    @reads("storage.buckets.get")
    def bucket(self, name: str) -> Bucket:
        found = self._clients.storage().get_bucket(name, **ONCE)
        return Bucket(found.location.lower(), found.location_type, found.storage_class)

    @reads("storage.objects.list")
    def names(self, folder: str, limit: int) -> list[str]:
        """Returns the names of all objects under `gs://bucket/path/`, relative to that path."""
        bucket, _, prefix = folder.removeprefix("gs://").partition("/")
        found = self._clients.storage().list_blobs(
            bucket, prefix=prefix, max_results=limit, fields="items(name),nextPageToken", **ONCE
        )
        return [blob.name.removeprefix(prefix) for blob in found]
