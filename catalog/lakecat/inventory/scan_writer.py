"""Writes what a crawl found into the catalog's tables."""

import uuid
from collections.abc import Sequence
from itertools import chain
from typing import Any

from lakecat.inventory.covers import add_covers, drop_outdated_covers, mark_covered_boxes
from lakecat.inventory.dataset_rows import COLUMNS
from lakecat.inventory.lineage_writer import record_crawled
from lakecat.inventory.placer import record_states
from lakecat.inventory.report import SourceReport
from lakecat.inventory.row_buffer import Batch, batches_of
from lakecat.inventory.scan import Scan
from lakecat.inventory.scan_reports import reports_of
from lakecat.inventory.siblings import join_siblings
from lakecat.inventory.sources import SOURCE_COLUMNS, Source
from lakecat.store import schema
from lakecat.store.commit import Commit, Query, Rows
from lakecat.store.format import sql_text
from lakecat.store.tables import Kind


def record_scans(commit: Commit, scans: Sequence[Scan]) -> list[SourceReport]:
    """Each scan is of a different source. They share each SQL statement, which costs more than a small scan's rows."""
    _save_sources(commit, [(scan.source, scan.target.before) for scan in scans])
    purged = {id_ for (id_,) in commit.rows("FROM lakecat_store.purged")}
    for batch in batches_of(scan.datasets for scan in scans):
        _record_datasets(commit, {id_: rows for id_, rows in batch.items() if id_ not in purged})
        commit.release_memory()
    record_states(commit, {id_: row for scan in scans for id_, row in scan.placements.items() if id_ not in purged})
    sources = [scan.source.id for scan in scans]
    commit.insert(schema.TIME_SPAN, Query(sql_text("derived/path_time"), {"sources": sources}))
    _mark_inexact(commit, [scan.source.dataset_id(path) for scan in scans for path in scan.unread])
    _retire(commit, scans)
    _record_problems(commit, scans)
    for scan in scans:
        if not scan.source.traits.reads_files:
            is_complete = scan.status == "ok" and not scan.target.scope
            record_crawled(commit, scan.source.id, scan.lineage, is_complete=is_complete)
    states = {scan.source.id: scan.tally.memo for scan in scans if scan.tally and scan.tally.memo}
    commit.replace(schema.CRAWLER_STATE, {"subject_id": list(states)}, Rows("subject_id, memo", states.items()))
    join_siblings(commit)
    reports = reports_of(commit, scans, purged)
    runs = list(map(_run, scans, reports))
    commit.append(schema.CRAWL_RUN, Rows(", ".join(runs[0]), (tuple(run.values()) for run in runs)))
    return reports


def save_source(commit: Commit, source: Source, before: Source | None) -> None:
    _save_sources(commit, [(source, before)])


def _save_sources(commit: Commit, pairs: Sequence[tuple[Source, Source | None]]) -> None:
    """Each comes with what it was before."""
    changed = [source for source, before in pairs if source != before]
    rows = Rows(SOURCE_COLUMNS, (source.values() for source in changed))
    commit.sync(schema.SOURCE, {"source_id": [source.id for source in changed]}, rows)
    for source, before in pairs:
        if before:
            relabel(commit, before, source)


def relabel(commit: Commit, before: Source, after: Source, condition: str = "true") -> None:
    """If the source has a new name or place, the names and URIs of its rows that meet the condition follow it."""
    if (before.name, before.uri) == (after.name, after.uri):
        return
    moved = "CASE WHEN starts_with({0}, $old) THEN $new || {0}[len($old) + 1:] ELSE {0} END AS {0}".format
    renamed = "$new_name || name[len($old_name) + 1:] AS name"
    values = {"source": after.id, "old": before.uri, "new": after.uri}
    names = {"old_name": before.dataset_name(""), "new_name": after.dataset_name("")}
    for table, changes, parameters in (
        (schema.DATASET, ", ".join([*map(moved, ("uri", "location", "data_folder")), renamed]), values | names),
        (schema.PROBLEM, moved("uri"), values),
    ):
        query = f"""
            WITH own AS (
                SELECT * EXCLUDE (valid_from, valid_to) FROM {table} WHERE source_id = $source AND valid_to IS NULL
            )
            SELECT * REPLACE ({changes}) FROM own WHERE {condition} UNION ALL FROM own WHERE NOT ({condition})"""
        commit.sync(table, {"source_id": after.id}, Query(query, parameters))


def _record_datasets(commit: Commit, datasets: Batch) -> None:
    for table, columns in COLUMNS.items():
        own = {id_: rows[table.name] for id_, rows in datasets.items() if table.name in rows}
        scope, rows = {columns.partition(",")[0]: list(own)}, Rows(columns, chain.from_iterable(own.values()))
        if table is schema.COVER:
            drop_outdated_covers(commit, list(own))
            add_covers(commit, list(rows.values))
            mark_covered_boxes(commit, list(own))
        elif table is schema.MEASURE:
            commit.sync(table, scope, _as_stored_if_alike(commit, list(own), rows))
        elif table.kind is Kind.EVENTS:
            commit.append(table, rows)
        elif table.kind is Kind.CURRENT:
            commit.replace(table, scope, rows)
        else:
            commit.sync(table, scope | {"origin": "source"} if table is schema.ANNOTATION else scope, rows)


def _as_stored_if_alike(commit: Commit, ids: list[int], measures: Rows) -> Rows:
    """The last column, the counts of NULLs, is not known to every crawl. It alone makes no new measure."""
    query = f"""SELECT {measures.columns} FROM lakecat_store.measure
        WHERE valid_to IS NULL AND dataset_id IN (SELECT unnest(?::BIGINT[]))"""
    stored = {row[:-1]: row for row in commit.rows(query, [ids])} if ids else {}
    return Rows(measures.columns, (stored.get(tuple(row[:-1]), row) for row in measures.values))


def _mark_inexact(commit: Commit, ids: list[int]) -> None:
    query = """SELECT * EXCLUDE (valid_from, valid_to) REPLACE (if(row_count >= 0, false, NULL) AS row_count_is_exact)
        FROM lakecat_store.measure WHERE valid_to IS NULL AND dataset_id IN (SELECT unnest(?))"""
    commit.sync(schema.MEASURE, {"dataset_id": ids}, Query(query, [ids]))


def _retire(commit: Commit, scans: Sequence[Scan]) -> None:
    """A dataset whose files went to others is removed, unless people have written about it: then it is missing."""
    missing = [scan.source.dataset_id(path) for scan in scans for path in scan.missing]
    if regrouped := [scan.source.dataset_id(path) for scan in scans for path in scan.regrouped]:
        query = """SELECT DISTINCT dataset_id FROM lakecat_store.statement
            WHERE valid_to IS NULL AND origin NOT IN ('source', 'inferred') AND dataset_id IN ?"""
        annotated = [id_ for (id_,) in commit.connection.execute(query, [regrouped]).fetchall()]
        commit.forget("dataset", set(regrouped) - set(annotated))
        for table in (schema.FILE, schema.BOX, schema.COVER, schema.FILE_TIME):
            commit.remove(table, {"dataset_id": annotated})
        missing += annotated
    query = """SELECT * EXCLUDE (valid_from, valid_to) REPLACE ('missing' AS status)
        FROM lakecat_store.dataset WHERE valid_to IS NULL AND dataset_id IN (SELECT unnest(?))"""
    commit.sync(schema.DATASET, {"dataset_id": missing}, Query(query, [missing]))


def _record_problems(commit: Commit, scans: Sequence[Scan]) -> None:
    """Those that belong to no dataset."""
    problems = dict.fromkeys(
        (scan.source.id, *problem) for scan in scans for problem in (*_unseen_problems(commit, scan), *scan.problems)
    )
    scope = {"source_id": [scan.source.id for scan in scans], "dataset_id": None}
    commit.sync(schema.PROBLEM, scope, Rows("source_id, kind, uri, message", problems))


def _unseen_problems(commit: Commit, scan: Scan) -> list[Any]:
    """An old problem stands if this crawl did not get to look at it."""
    query = """
        SELECT kind, uri, message FROM lakecat_store.problem
        WHERE source_id = $source AND dataset_id IS NULL AND valid_to IS NULL AND (
            ($is_part AND NOT lakecat_store.is_within(uri, $uri))
            OR kind != 'listing'
            AND list_bool_or([lakecat_store.is_within(uri, folder) FOR folder IN $unlisted::VARCHAR[]])
        )"""
    values = {"source": scan.source.id, "is_part": bool(scan.target.scope), "uri": scan.uri, "unlisted": scan.unlisted}
    return commit.rows(query, values) if scan.target.scope or scan.unlisted else []


def _run(scan: Scan, report: SourceReport) -> dict[str, Any]:
    seen = {
        name: None if scan.error else getattr(report, name)
        for name in ("objects_listed", "objects_read", "objects_catalogued", "skipped", "datasets_found")
    }
    return seen | {
        "run_id": uuid.uuid4(),
        "source_id": scan.source.id,
        "uri": scan.uri,
        "is_whole": not scan.target.scope,
        "occurred_at": scan.started_at,
        "duration_seconds": scan.duration_seconds,
        "status": scan.status,
        "unchecked": scan.unchecked,
        "datasets_added": len(report.added),
        "datasets_changed": len(report.changed),
        "datasets_missing": len(report.missing),
        "problem_count": len(report.problems),
        "error": scan.error,
    }
