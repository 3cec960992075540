"""Where a GIS finds a dataset. Its URI in the catalog may name a table as well, which no other tool would open."""

from typing import NamedTuple
from urllib.parse import quote, unquote

from lakecat_crawlers.stores import Uri, gdal_path


class Location(NamedTuple):
    """`place` is a file, a folder or a database, and `layer` what GDAL calls the dataset within it."""

    place: str
    layer: str | None = None

    @property
    def url(self) -> str:
        """A client would take a bare path for one on the server.

        rasterio and pyogrio do not undo percent-encoding, so only what would end the path is encoded.
        """
        if not Uri.parse(self.place).is_local:
            return self.place
        return _file_url(self.place.replace("#", "%23").replace("?", "%3F"))

    def members(self, href: str) -> dict[str, str]:
        """For a link or an asset. GDAL's own tools take no file:// or s3://, though rasterio and pyogrio do."""
        path = gdal_path(self.place if href == self.url else href)
        return (
            {"href": href}
            | ({"lakecat:gdal_path": path} if path != href else {})
            | ({"lakecat:layer": self.layer} if self.layer else {})
        )


def location_of(name: str, uri: str, source_uri: str, file_uri: str | None = None) -> Location:
    if file_uri:
        return Location(file_uri, uri[len(file_uri) + 1 :] if uri.startswith(f"{file_uri}#") else None)
    if not (address := Uri.parse(uri)).store:
        database, *levels = address.path.split("/")
        return Location(str(address._replace(path=database)), ".".join(map(unquote, levels)) or None)
    # Any file or folder may have a # in its name, and then so has the dataset. The one before a layer is not in that.
    for mark in (at for at, letter in enumerate(uri) if letter == "#" and at >= len(source_uri)):
        file, layer = uri[:mark], uri[mark + 1 :]
        is_layer = name.rstrip('"').endswith(layer.replace('"', '""').rstrip('"')) and not name.endswith(f"#{layer}")
        if file == source_uri or is_layer:
            return Location(file, layer)
    return Location(uri)


def escaped(place: str) -> str:
    """As a strict URI. That of a database or on the web is escaped already, and a path is not."""
    is_path, store = Uri.parse(place).is_local, Uri.parse(place).store
    is_escaped = not (store and store.open and store.has_buckets)
    return quote(_file_url(place) if is_path else place, safe="/:=*[]%" if is_escaped else "/:=*" + "@" * (not is_path))


def _file_url(path: str) -> str:
    return f"file://{'' if path.startswith('/') else '/'}{path}"
