"""What `lakecat show` prints."""

import json
import re
from typing import Any

import lakecat
from lakecat.cells import rounded_box
from lakecat.cli import text
from lakecat.cli.output import Column, Rows, Section, fetch, output_format, print_page, print_record
from lakecat.cli.shell import open_catalog

SCHEMA_CHANGES = (
    Column("changed_at"),
    Column("column_name", "column"),
    Column("change"),
    Column("old_type", "from"),
    Column("new_type", "to"),
    Column("is_breaking", "breaking"),
    Column("renamed_to", "possible new name"),
)
_KEYS = (
    Column("kind"),
    Column("dataset", "table"),
    Column("column_names", "columns"),
    Column("referenced_dataset", "refers to"),
    Column("referenced_columns", "on"),
)
_FAILURES = (
    Column("failed_dataset", "dataset"),
    Column("column_name", "column"),
    Column("message"),
    Column("owner"),
    Column("taken_by", "taken on by"),
)
_RELATED = (Column("dataset"), Column("reason"), Column("detail"))
_NOTES = (Column("written_at", "when"), Column("author"), Column("rule", "on the finding"), Column("text", "note"))
_MOST_ROWS, _MOST_RELATED = 10, 30
_LONGEST_TYPE = 40


def print_dataset(dataset: "lakecat.Dataset") -> None:
    page = dataset.page("freshness") if output_format() == "csv" else dataset.page()
    if output_format() != "table":
        print_record(page.facts if output_format() == "csv" else page.as_dict())
        return

    columns = [
        Column("column_name", "column"),
        Column("data_type", "type", _short_type),
        Column("native_type", "native type"),
        Column("null_count", "nulls", "{:,}".format),
        Column("min_value", "min"),
        Column("max_value", "max"),
        Column("note"),
        Column("default_value", "default"),
        Column("tags"),
        Column("description"),
    ]
    sections = (
        Section("Open failures, here or upstream", Rows.of(page.failures), _FAILURES, _MOST_ROWS),
        Section("Columns", Rows.of([row | {"note": _column_note(row)} for row in page.columns]), columns),
        Section("Meaning", Rows.of(page.meanings), (Column("kind"), Column("name"), Column("column_name", "column"))),
        Section("Keys", Rows.of(page.relationships), _KEYS),
        Section("Related", Rows.of(page.related), _RELATED, _MOST_RELATED),
        Section("Schema changes", Rows.of(page.schema_changes), SCHEMA_CHANGES, _MOST_ROWS),
        Section("Problems", Rows.of(page.problems), (Column("uri"), Column("message")), _MOST_ROWS),
        Section("Notes", Rows.of([row for row in page.notes if row["text"]]), _NOTES, _MOST_ROWS),
    )
    print_page(dataset.name, _overview(dataset, page), sections, dataset.definition)


def _overview(dataset: "lakecat.Dataset", page: "lakecat.DatasetPage") -> list[tuple[str, str | None]]:
    about = "" if dataset.row_count_is_exact else "about "
    holds = [
        "an unknown number of rows" if dataset.row_count is None else about + text.count(dataset.row_count, "row"),
        dataset.file_count and text.count(dataset.file_count, "file"),
        dataset.size_bytes and text.size(dataset.size_bytes),
        " ".join(filter(None, [dataset.format, dataset.native_kind])),
        dataset.version is not None and f"version {dataset.version}",
    ]
    return [
        ("Status", "missing: the last complete crawl did not find it" if dataset.status == "missing" else None),
        ("Title", dataset.title),
        ("Description", dataset.description),
        ("Owner", dataset.owner),
        ("Contacts", text.plain(dataset.contacts)),
        ("Domain", dataset.domain),
        ("Lifecycle", _lifecycle(dataset)),
        ("Tags", text.plain(dataset.tags)),
        ("Keywords", text.plain(dataset.keywords)),
        ("Links", text.plain(dataset.links)),
        ("Properties", text.plain(dataset.properties)),
        ("Licence", dataset.license),
        ("Attribution", dataset.attribution),
        ("Aliases", text.plain(dataset.aliases)),
        ("Kept for", text.duration(dataset.retention_seconds) if dataset.retention_seconds else None),
        *((name.replace("_", " ").capitalize(), value) for name, value in page.attributes.items()),
        ("Location", dataset.uri),
        ("Holds", ", ".join(str(part) for part in holds if part) if dataset.source else None),
        ("Kind", None if dataset.source or dataset.kind == "metric" else f"{dataset.kind}, known only from pipelines"),
        *(_metric(dataset.name) if dataset.kind == "metric" else ()),
        ("Partitions", text.plain(dataset.partition_keys)),
        ("Data time", _data_time(dataset)),
        ("Resolution", f"{dataset.resolution_metres:.3g} m" if dataset.resolution_metres else None),
        ("Dialect", _dialect(dataset.dialect) if dataset.dialect else None),
        ("Grouping", dataset.grouping_reason),
        ("Freshness", _freshness(page.freshness)),
        ("Profiled", _profiled(page.profiles[0]) if page.profiles else None),
        *(line for extent in page.extents for line in _extent(extent, bool(dataset.file_count))),
    ]


def _metric(name: str) -> list[tuple[str, str | None]]:
    return [
        (key.removesuffix("_column").capitalize(), text.plain(row[key]))
        for row in fetch(open_catalog().metrics()).as_dicts()
        if name == f"metric:{row['name']}"
        for key in ("dataset", "measure", "filter", "time_column", "dimensions", "problems")
    ]


def _data_time(dataset: "lakecat.Dataset") -> str | None:
    start, end = (moment.date().isoformat() if moment else None for moment in (dataset.time_start, dataset.time_end))
    return start if start == end else f"{start or 'any time'} to {end or 'now'}"


def _dialect(stored: str) -> str:
    """As it would be stated in the YAML."""
    return ", ".join(f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in json.loads(stored).items())


def _lifecycle(dataset: "lakecat.Dataset") -> str:
    since = f" from {dataset.deprecated_on}" if dataset.deprecated_on else ""
    return (dataset.lifecycle or "") + since + (f"; use {dataset.successor}" if dataset.successor else "")


def _freshness(row: dict[str, Any]) -> str:
    parts = [row["status"] if row["score"] is None else f"{row['status']} ({row['score']:.2f})"]
    if row["last_seen"]:
        parts.append(f"last arrival {text.plain(row['last_seen'])}")
    if row["freshness_column"]:
        parts.append(f"by the column {row['freshness_column']}" + ("" if row["last_seen"] else ", once it is crawled"))
    if row["stalest_input"]:
        parts.append(f"as its input {row['stalest_input']}")
    if row["schedule"]:
        parts.append(f"expected at {row['schedule']}")
    elif row["expected_interval_seconds"]:
        parts.append(f"expected every {text.duration(row['expected_interval_seconds'])} ({row['interval_origin']})")
    else:
        parts.append("give it an interval with `lakecat set --expect`")
    return "; ".join(parts)


def _profiled(row: dict[str, Any]) -> str:
    since = "; the data has changed since, so run `lakecat profile` again" if row["is_outdated"] else ""
    return f"{text.plain(row['profiled_at'])}{since}"


def _extent(row: dict[str, Any], has_files: bool) -> list[tuple[str, str | None]]:
    crs = row["crs"] if len(row["crs"] or "") < _LONGEST_TYPE else "a CRS with no code"
    what = [text.plain(row["geometry_types"]), f"{crs} ({row['crs_status']})" if crs else f"CRS {row['crs_status']}"]
    edges = [row[edge] for edge in ("west", "south", "east", "north")]
    where = [] if None in edges else [",".join(rounded_box(edges, 5))]
    if row["unplaced"]:
        where.append(
            f"{text.count(row['unplaced'], 'file')} could not be placed" if has_files else "it could not be placed"
        )
    return [("Geometry", f"{row['column_name']}: {' in '.join(filter(None, what))}"), ("Extent", "; ".join(where))]


def _short_type(data_type: str) -> str:
    """The fields of a struct have rows of their own."""
    return re.sub(r"STRUCT\(.*\)", "STRUCT", data_type, flags=re.DOTALL)


def _column_note(row: dict[str, Any]) -> str | None:
    newest = row["newest_type"] and _short_type(row["newest_type"])
    notes = {
        "partition": row["is_partition"],
        "not null": row["is_nullable"] is False,
        "no longer written": newest is None and row["data_type"] is not None,
        f"now {newest}": newest not in (None, _short_type(row["data_type"] or "")),
    }
    return ", ".join(note for note, applies in notes.items() if applies) or None
