"""Finds a DuckLake's data folder. DuckLake keeps it as it was typed, relative to wherever DuckDB was running."""

import os
import posixpath

from lakecat_crawlers.stores import Uri, canonical_uri
from lakecat_crawlers.stores.any_storage import is_absolute, whole_uri


def resolved(stated: str, catalog_file: str | None, last_found: str | None) -> str | None:
    """A whole URI that ends in a slash. None if it is relative, and no such folder is at hand."""
    stated = stated.replace("\\", "/")
    if catalog_file and not Uri.parse(catalog_file).is_local:
        folder, name = catalog_file.rsplit("/", 1)
        if stated.endswith(f"{name}.files/") and Uri.parse(stated).is_local:
            return f"{catalog_file}.files/"
        return f"{whole_uri(stated) if is_absolute(stated) else f'{folder}/{posixpath.normpath(stated)}'}/"
    # The default folder lies beside the catalog, and goes with it when both are moved or copied.
    places = (
        [f"{catalog_file}.files"] if catalog_file and stated.endswith(".files/") and Uri.parse(stated).is_local else []
    )
    if is_absolute(stated):
        return f"{next(filter(os.path.isdir, places), whole_uri(stated))}/"
    folder = catalog_file or ""
    while folder != (folder := os.path.dirname(folder)):
        places.append(os.path.join(folder, stated))
    places += filter(None, [last_found, stated])
    return next((f"{canonical_uri(place)}/" for place in places if os.path.isdir(place)), None)
