"""Writes STAC documents, and serves them as an API on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import shapely


def item(name, x=10, day="2023-05-01", shape=None, **properties):
    """A scene that lies at an angle, so that the corners of its box are empty."""
    shape = shape or shapely.Polygon([(x, 51), (x + 1, 50), (x + 2, 51), (x + 1, 52)])
    return {
        "type": "Feature",
        "stac_version": "1.1.0",
        "id": name,
        "geometry": shapely.geometry.mapping(shape),
        "bbox": shape.bounds,
        "properties": {"datetime": f"{day}T10:00:00Z", "gsd": 10, **properties},
        "links": [],
        "assets": {"red": {"href": "https://127.0.0.1:9/red.tif?sig=signature-of-an-asset"}},
    }


def catalog_of(items=(), children=(), **more):
    links = [{"rel": "item", "href": one} for one in items] + [{"rel": "child", "href": one} for one in children]
    return {"type": "Catalog", "stac_version": "1.1.0", "id": "root", "description": "All of it", "links": links} | more


def collection(name="scenes", items=(), children=(), **more):
    extent = {"spatial": {"bbox": [[-180, -90, 180, 90]]}, "temporal": {"interval": [["2023-01-01T00:00:00Z", None]]}}
    providers = [{"name": "Space Agency", "roles": ["producer"]}, {"name": "Cloud Inc", "roles": ["host"]}]
    own = {"type": "Collection", "id": name, "title": "Scenes", "license": "CC-BY-4.0", "keywords": ["optical"]}
    return catalog_of(items, children, **own, extent=extent, providers=providers) | more


def write(lake, documents):
    for path, document in documents.items():
        lake.write(path, document if isinstance(document, bytes) else json.dumps(document, indent=1).encode())


def write_rows(path, rows, **said):
    """A collection at that path with .json after it, with an item for each row."""
    items = {f"{path.name}_item_{number}.json": item(str(number), **row) for number, row in enumerate(rows)}
    for name, document in (items | {f"{path.name}.json": collection(items=items, **said)}).items():
        path.with_name(name).write_text(json.dumps(document))


class Api(ThreadingHTTPServer):
    """It has two things on a page. `changes` has, by collection, a status to answer with or what to add to a page."""

    def __init__(self, items, token=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.items, self.token, self.changes, self.requests = items, token, {}, []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        self.do_GET(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def do_GET(self, body=None):
        api, url = self.server, urlsplit(self.path)
        api.requests.append(self.path)
        start, parts = int((body or dict(parse_qsl(url.query))).get("start", 0)), unquote(url.path).split("/")[3:]
        if api.token and self.headers["Authorization"] != f"Bearer {api.token}":
            return self.send_error(401)
        if len(parts) == 1:
            return self._answer(collection(parts[0]))
        if isinstance(change := api.changes.get(parts[0], {}) if parts else {}, int):
            return self.send_error(change)
        key, everything = ("features", api.items[parts[0]]) if parts else ("collections", [*map(collection, api.items)])
        # Items are paged by POST, and collections by GET.
        link = (
            {"href": url.path, "method": "POST", "body": {"start": start + 2}}
            if parts
            else {"href": f"?start={start + 2}"}
        )
        links = [{"rel": "next", **link}] * (start + 2 < len(everything))
        return self._answer({key: everything[start : start + 2], "links": links} | change)

    def _answer(self, document):
        self.send_response(200)
        self.send_header("Content-Length", str(len(content := json.dumps(document).encode())))
        self.end_headers()
        self.wfile.write(content)
