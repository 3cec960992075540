"""Parses the paths, URIs and table names by which pipelines and people refer to datasets."""

import os
import posixpath
import re
import socket
from functools import cache
from urllib.parse import unquote

from lakecat_crawlers.common.credentials import name_without_credentials
from lakecat_crawlers.records.lineage import Reference
from lakecat_crawlers.records.names import dotted, undotted
from lakecat_crawlers.stores import main_spelling, store_for
from lakecat_crawlers.stores.locations import AZURE_CONTAINER

_ENGINES = {
    "postgres": "postgresql",
    "redshift": "postgresql",
    "mariadb": "mysql",
    "sqlserver": "mssql",
    "tsql": "mssql",
}
_PORTS = {"postgresql": 5432, "mysql": 3306, "kafka": 9092, "mssql": 1433}
_NAMESPACE = re.compile(r"(?:jdbc:)?([a-z][a-z0-9_.-]+)(?:\+\w+)?(?::(?://([^/]*))?(/.*)?)?", re.IGNORECASE | re.DOTALL)
_HOSTLESS = ("bigquery", "duckdb", "sqlite", "spark", "hive")
_CASE_MATTERS = ("postgresql", "mysql", "bigquery", "kafka", "clickhouse", None)
# The spellings of a server that differ from its shortest one: an engine, what to replace, and with what.
_LONGER_SPELLINGS = (
    (None, r"\.(?=:\d+$|$)", ""),
    # OpenLineage gives an account with no region the first one, and one with no cloud AWS.
    ("snowflake", r"(\.us-west-[12])?(\.aws)?(\.privatelink)?(\.snowflakecomputing\.(com|cn))?(:443)?$", ""),
    ("snowflake", "_", "-"),
    (
        "postgresql",
        r"^([\w-]+)\.(?:\w+\.)?([a-z]+(?:-[a-z]+)+-\d)(?:\.redshift(?:-serverless)?\.amazonaws\.com)?:543[29]$",
        r"\1.\2:5439",
    ),
    *(
        (engine, f":{port}$", "")
        for engine, port in (
            ("oracle", 1521),
            ("trino", 443),
            ("databricks", 443),
            ("db2", 50000),
            ("teradata", 1025),
            ("cassandra", 9042),
        )
    ),
)
_LOGIN = re.compile(r"(?<=://)(?:[^/:@\s]*:(?!\d+(?:/|$))\S*@|[^/@\s]+@)")


def engine_named(name: str | None) -> str | None:
    """One name for an engine, whether a URL, a dbt adapter or a dialect spells it."""
    name = (name or "").lower()
    return None if name in ("", "ansi") else _ENGINES.get(name, name)


def server(engine: str, hosts: str) -> str:
    """With its default port, and one name for this machine."""
    host = re.sub(r"^(127\.0\.0\.1|\[::1\])(?=:|$)", "localhost", unquote(hosts.partition(",")[0]).lower())
    return f"{host}:{_PORTS[engine]}" if engine in _PORTS and not re.search(r":\d+$", host) else host


def canonical(reference: Reference) -> Reference:
    """One spelling for each server and bucket. References are stored as they were given, and compared in this form."""
    if reference.engine and reference.place:
        return reference._replace(place=canonical_server(reference.engine, reference.place))
    return reference._replace(path=main_spelling(reference.path)) if reference.path else reference


@cache
def canonical_server(engine: str, place: str) -> str:
    for only_for, pattern, replacement in _LONGER_SPELLINGS:
        if only_for in (None, engine) and not place.startswith("/"):
            place = re.sub(pattern, replacement, place, count=0 if replacement else 1)
    return place


def without_login(uri: str) -> str:
    if "://" not in uri:
        return uri
    uri = uri if AZURE_CONTAINER.match(uri) else _LOGIN.sub("", uri)
    return re.sub(r"[?;][\w.-]+=.*", "", uri, flags=re.DOTALL)


def of_path(text: str, base: str | None = None) -> Reference:
    """A relative path starts at `base`."""
    scheme, _, rest = without_login(text).partition("://")
    if scheme.lower() == "file" and not base and (host := re.match(r"\w[\w.-]+(?=/|$)", rest)):
        path = posixpath.normpath(f"/{rest[host.end() :].lstrip('/')}")
        return Reference(path=path if _is_this_machine(host[0]) else f"file://{host[0].lower()}{path.rstrip('/')}")
    if not rest or scheme.lower() == "file":
        path = re.sub(r"^file:(//(localhost)?)?", "", text).replace("\\", "/")
        path = path if re.match(r"[/@~]|\w+:/", path) or not base else f"{base}/{path}"
        if "://" not in path:
            return Reference(path=os.path.normpath(path).replace(os.sep, "/"))
        scheme, _, rest = path.partition("://")
    store = store_for(scheme)
    return Reference(path=f"{store.scheme if store else scheme.lower()}://{rest.rstrip('/')}")


def _is_this_machine(host: str) -> bool:
    return host.lower() in ("localhost", "127.0.0.1", socket.gethostname().lower())


def of_namespace(namespace: str, name: str, is_table: bool = False) -> Reference:
    """By OpenLineage's naming conventions."""
    namespace, name = (name_without_credentials(without_login(text)) for text in (namespace.strip(), name))
    match = _NAMESPACE.fullmatch(namespace)
    scheme, hosts, below = (match[1].lower(), match[2] or "", match[3] or "") if match else ("", "", "")
    if not is_table and "://" in name:
        return parse_reference(name)
    if not is_table and store_for(scheme):
        root = f"{scheme}://{hosts}" if scheme != "file" or hosts else ""
        return of_path(f"{root}{below.rstrip('/')}/{name.lstrip('/')}" if root or below.strip("/") else name)
    is_server = (bool(hosts or below) or scheme in _HOSTLESS) and not store_for(scheme)
    engine = engine_named(scheme) if is_server else None
    parts = (name,) if engine == "kafka" else undotted(name.replace("`", '"')) or (name,)
    if engine is None:
        return Reference(parts if dotted(*parts) == name else (name,), place=namespace)
    place = server(engine, hosts) if hosts else re.sub(r"^/+", "/", below) or None
    above = tuple(filter(None, below.split("/"))) if hosts and len(parts) < 3 else ()
    parts = parts if parts[: len(above)] == above else above + parts
    return Reference(parts, engine=engine, place=place, ignores_case=engine not in _CASE_MATTERS)


def parse_reference(text: str) -> Reference:
    """A reference to a dataset as a person types it: a path, a URI, or its name in the catalog."""
    text = name_without_credentials(without_login(text.strip()))
    match = re.fullmatch(r"([\w+.-]+)://([^/\s]+)[/ ](.+)", text)
    if match and not store_for(match[1]):
        parts = [unquote(part) for part in match[3].split("/")]
        return of_namespace(f"{match[1]}://{match[2]}", dotted(*parts) if parts[1:] else parts[0])
    if "://" in text or text.startswith("file:"):
        return of_path(text)
    if re.match(r"\.{0,2}[/\\]|~|[A-Za-z]:[/\\]", text):
        return of_path(os.path.abspath(os.path.expanduser(text)))
    parts = list(undotted(text))
    return Reference(tuple(parts) if dotted(*parts) == text else (text,))
