"""Queries that give the rows of datasets in stock DuckDB, for the formats that need more than a table function."""

from collections.abc import Collection

from lakecat.store.format import Connection
from lakecat_crawlers.common.snippets import SnippetFile
from lakecat_crawlers.formats import FORMATS

_STORED = """
    WITH own AS (FROM lakecat_store.valid_dataset WHERE dialect IS NOT NULL AND name IN (SELECT unnest(?::VARCHAR[]))),
    listed AS (
        SELECT dataset_id, list((lakecat_store.file_uri(source_uri, path), partition_values, block) ORDER BY path)
        FROM lakecat_store.file JOIN own USING (dataset_id)
        WHERE row_count IS NOT NULL
        GROUP BY dataset_id
    ),
    typed AS (
        SELECT dataset_id, list((column_name, data_type) ORDER BY position)
        FROM lakecat_store.field JOIN own USING (dataset_id)
        WHERE parent IS NULL AND valid_to IS NULL
        GROUP BY dataset_id
    )
    SELECT name, format, memo, listed.* EXCLUDE (dataset_id), typed.* EXCLUDE (dataset_id)
    FROM own JOIN listed USING (dataset_id) JOIN typed USING (dataset_id)
    JOIN lakecat_store.memo ON subject_id = dataset_id"""


def duckdb_queries(cursor: Connection, names: Collection[str]) -> dict[str, str]:
    """By dataset. One that DuckDB would not read as lakecat does has none."""
    queries = {}
    for name, format_name, state, listed, types in cursor.execute(_STORED, [list(names)]).fetchall():
        files = [SnippetFile(uri, values or {}, block) for uri, values, block in listed]
        if (data_format := FORMATS.get(format_name)) and (query := data_format.duckdb_query(files, state, dict(types))):
            queries[name] = query
    return queries
