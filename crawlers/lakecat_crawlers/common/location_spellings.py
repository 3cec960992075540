"""Locations as other tools write them, which are no URLs: DuckDB's `ducklake:` and an ARN of Glue."""

import re
import shlex
from urllib.parse import quote

from lakecat_crawlers.records import LocationError

_GLUE_ARN = re.compile(r"arn:aws[\w-]*:glue:([\w-]+):(\d{12})(?::(?:catalog|(?:database|table)(/.+)))?")
_DUCKLAKE = re.compile(r"ducklake:(?!//)(?:(duckdb|sqlite|postgres(?:ql)?|mysql|md|quack):(?!//))?(.*)", re.I | re.S)


def respelled(text: str) -> str:
    if arn := _GLUE_ARN.fullmatch(text.strip()):
        return f"glue://{arn[2]}.{arn[1]}{arn[3] or ''}"
    if not (ducklake := _DUCKLAKE.fullmatch(text.strip())):
        return text
    engine, rest = (ducklake[1] or "duckdb").lower(), ducklake[2].strip()
    if engine.startswith("postgres"):
        return rest if re.match(r"postgres(ql)?://|\$\{\w+\}$", rest) else _postgresql_url(rest)
    if engine not in ("duckdb", "sqlite") or not rest:
        raise LocationError(
            "lakecat reads a DuckLake whose catalog is in DuckDB, SQLite or PostgreSQL: ducklake:FILE, "
            "ducklake:sqlite:FILE or 'ducklake:postgres:dbname=NAME host=HOST'."
        )
    return rest


def _postgresql_url(connection: str) -> str:
    try:
        settings = dict(word.split("=", 1) for word in shlex.split(re.sub(r"\s*=\s*", "=", connection)))
    except ValueError:
        raise LocationError("After ducklake:postgres: come settings such as dbname=NAME host=HOST, or a URL.") from None
    return "postgresql:///?" + "&".join(f"{key}={quote(value, '${}')}" for key, value in settings.items())
