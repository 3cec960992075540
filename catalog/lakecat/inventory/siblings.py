"""Makes one dataset of a metastore's table and of the files that a lake crawl has found at its location.

Both stay stored as their crawls found them, so the order of the crawls cannot matter, and either can be forgotten. The
lake's dataset becomes a *sibling*: the views leave it out, and its id resolves to the table as a pipeline's name does.
"""

from lakecat.store import schema
from lakecat.store.commit import Commit, Query
from lakecat.store.format import sql_text

_REPORTER = "siblings"
_HAS_METASTORES = "FROM lakecat_store.dataset WHERE coalesce(location, data_folder) IS NOT NULL LIMIT 1"
_ALIASES = f"""
    SELECT DISTINCT dataset_id, 'alias' AS attribute, name AS item, name AS value, 'inferred' AS origin,
        '{_REPORTER}' AS reporter
    FROM lakecat_store.any_name WHERE found_id != dataset_id AND is_whole"""


def join_siblings(commit: Commit) -> None:
    if not (commit.has_changed(schema.DATASET, schema.FILE) and commit.rows(_HAS_METASTORES)):
        return
    commit.sync(schema.SIBLING, {}, Query(sql_text("derived/sibling")))
    commit.sync(schema.ANNOTATION, {"origin": "inferred", "reporter": _REPORTER}, Query(_ALIASES))
    if commit.has_changed(schema.SIBLING):
        commit.mark_changed(schema.DATASET)
