"""Stores the volume anomalies of the datasets that a commit has changed, so that `findings` need not judge them all."""

from lakecat.store import schema
from lakecat.store.commit import Commit, Query
from lakecat.store.format import sql_text

_FEEDS = (schema.MEASURE, schema.PROFILE, schema.RUN_EVENT, schema.RUN_DATASET, schema.RESOLUTION, schema.CRAWL_RUN)
# DuckDB cannot spill all that judging takes, so a large crawl's datasets are judged in batches.
DATASETS_AT_ONCE = 5000


def derive_anomalies(commit: Commit) -> None:
    if not (since := commit.changes_since(*_FEEDS)):
        return
    changed = [id_ for (id_,) in commit.rows(sql_text("derived/anomaly_subject"), {"since": since})]
    for start in range(0, len(changed), DATASETS_AT_ONCE):
        ids = changed[start : start + DATASETS_AT_ONCE]
        commit.rows("SET VARIABLE lakecat_judged = ?::BIGINT[]", [ids])
        commit.sync(schema.ANOMALY, {"dataset_id": ids}, Query(sql_text("derived/anomaly")))
        commit.rows("RESET VARIABLE lakecat_judged")
