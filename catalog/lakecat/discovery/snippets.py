"""Code to copy that loads a dataset. Its format or connector writes the code, from what the catalog knows."""

import glob
import json
from typing import TYPE_CHECKING

from lakecat.store.file import CatalogFile
from lakecat_crawlers.common.snippets import Snippet, SnippetFile, SnippetTarget, python_snippet, python_string
from lakecat_crawlers.connectors.registry import connector_for, has_rows
from lakecat_crawlers.formats import traits_of
from lakecat_crawlers.records import ExtentRecord
from lakecat_crawlers.stores import Uri

if TYPE_CHECKING:
    from lakecat.api.dataset import Dataset

_MOST_LISTED = 20
_STORED = """
    SELECT
        dataset_id, (SELECT kind FROM sources WHERE name = own.source), source_uri,
        (SELECT options FROM lakecat_store.source WHERE name = own.source AND valid_to IS NULL),
        (SELECT memo FROM lakecat_store.memo WHERE subject_id = own.dataset_id),
        (
            SELECT any_value(column_names) FROM lakecat_store.table_key
            WHERE dataset_id = own.dataset_id AND kind = 'primary' AND valid_to IS NULL
        ),
        (
            SELECT list((column_name, data_type) ORDER BY position) FROM lakecat_store.field
            WHERE dataset_id = own.dataset_id AND parent IS NULL AND valid_to IS NULL
        )
    FROM lakecat_store.valid_dataset AS own
    WHERE name = ?"""
# A file that has no count could not be read.
_FILES = """
    SELECT lakecat_store.file_uri($source_uri, path) AS uri, partition_values, block
    FROM lakecat_store.file
    WHERE dataset_id = $id AND (row_count IS NOT NULL OR NOT $is_counted)
    ORDER BY uri"""
_ONE_OF_EACH_FOLDER = f"SELECT DISTINCT ON (parse_dirpath(uri)) * FROM ({_FILES})"
# As with encrypted columns, or a table that lacks one of its files.
_IS_IN_DOUBT = "kind = 'partial' AND dataset IS NOT NULL"
_EXTENT = "column_name, is_primary, crs, crs_status, geometry_types, NULL, NULL, method, edges"


def snippets_for(file: CatalogFile, dataset: "Dataset") -> list[Snippet]:
    if not (dataset.uri and dataset.format and dataset.source and dataset.status == "active"):
        return []
    if not (stored := file.read().execute(_STORED, [dataset.name]).fetchall()):  # it has just been forgotten
        return []
    [(id_, kind, source_uri, options, state, primary_key, columns)] = stored
    is_grouped = traits_of(dataset.format).is_grouped
    is_counted = is_grouped and traits_of(dataset.format).has_rows

    def files(query: str) -> list[SnippetFile]:
        rows = file.read().execute(query, {"id": id_, "source_uri": source_uri, "is_counted": is_counted}).fetchall()
        return [SnippetFile(uri, values or {}, block) for uri, values, block in rows]

    first = files(f"{_FILES} LIMIT {_MOST_LISTED + 1}")
    is_long = is_grouped and len(first) > _MOST_LISTED
    extents = [ExtentRecord(*row) for row in dataset.extents().filter("encoding IS NULL").select(_EXTENT).fetchall()]
    target = SnippetTarget(
        uri=dataset.uri,
        format=dataset.format,
        source_uri=source_uri,
        partition_keys=dataset.partition_keys or (),
        geometry=(extents[0].column, extents[0].crs) if extents else None,
        is_one_file=[one.uri for one in first] == [dataset.uri],
        globs=lambda: [glob.escape(one.uri) for one in files(_FILES)],
        name=dataset.name,
        kind=dataset.kind,
        types=dict(columns or ()),
        extents=extents,
        primary_key=primary_key or (),
        files=files(_ONE_OF_EACH_FOLDER) if is_long else first if is_grouped else (),
        files_from=file.location if is_long else None,
        state=state,
    )
    # Without its query, an address on the web may give another file.
    has_query = (store := Uri.parse(source_uri).store) and not store.has_buckets and "settings" in json.loads(options)
    found = [] if has_query else list(connector_for(kind).snippets(target))
    # Files that lakecat has grouped are loaded most surely by lakecat itself.
    is_wanted = is_grouped if found else not dataset.problems().filter(_IS_IN_DOUBT).limit(1).fetchall()
    if is_wanted and has_rows(kind, dataset.format) and columns and not target.has_curves:
        opened = f"dataset = lakecat.open({python_string(file.location)}).dataset({python_string(dataset.name)})"
        hint = "  # bbox=(west, south, east, north) keeps only the rows that touch it" * bool(target.geometry)
        found.append(python_snippet("lakecat", ["lakecat"], opened, f"frame = dataset.read(){hint}"))
    return found
