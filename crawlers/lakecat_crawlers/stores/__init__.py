"""Stores are the places that hold files: local folders, object stores and the web. Each is found by its URL scheme."""

from lakecat_crawlers.stores.locations import (
    STORES,
    Store,
    Uri,
    canonical_uri,
    gdal_path,
    is_plainly_reached,
    main_spelling,
    not_crawlable,
    open_storage,
    shown,
    store_for,
    within_source,
    without_account,
)
from lakecat_crawlers.stores.remote_files import AbsentError, OutdatedError, download

__all__ = [
    "STORES",
    "AbsentError",
    "OutdatedError",
    "Store",
    "Uri",
    "canonical_uri",
    "download",
    "gdal_path",
    "is_plainly_reached",
    "main_spelling",
    "not_crawlable",
    "open_storage",
    "shown",
    "store_for",
    "within_source",
    "without_account",
]
