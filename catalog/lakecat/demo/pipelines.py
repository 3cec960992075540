"""The demo's pipelines: a SQL script, a query log, and the jobs that an orchestrator would report."""

import json
import uuid
from collections.abc import Iterable
from datetime import datetime, timedelta
from pathlib import Path

_SCRIPT = """-- Nightly marts.
CREATE TABLE marts.revenue AS
SELECT day, plan, sum(fare_cents) / 100 AS revenue
FROM mobility.trips JOIN crm.customers USING (customer_id)
GROUP BY day, plan;

CREATE TABLE marts.newsletter AS
SELECT lower(email) AS address, plan, joined_on FROM crm.customers WHERE plan != 'casual';

CREATE TABLE marts.welcome AS SELECT trim(contact_email) AS recipient, plan FROM raw.signups;
"""


def write_pipelines(folder: Path, lake: Path, now: datetime) -> None:
    """The hourly job goes on succeeding, with nothing to write, after the sensors have stopped."""
    folder.mkdir(exist_ok=True)
    (folder / "marts.sql").write_text(_SCRIPT, encoding="utf-8")
    query = "SELECT day, count(*) FROM mobility.trips GROUP BY day"
    log = ({"query": query, "user_name": "ana", "start_time": str(now - timedelta(days=age))} for age in (1, 2, 3))
    _write_lines(folder / "queries.jsonl", log)
    sensors = {"namespace": "file", "name": (lake / "environment/air_quality").as_posix()}
    index = {"namespace": "postgres://warehouse.city.example", "name": "warehouse.air.hourly_index"}
    inputs = [{**sensors, "field": column} for column in ("pm25", "no2")]
    lineage = {
        "fields": {"air_index": {"inputFields": inputs, "transformationDescription": "greatest(pm25 / 25, no2 / 40)"}}
    }
    dashboard = {
        "namespace": "superset",
        "name": "air_quality_dashboard",
        "facets": {"datasetType": {"datasetType": "DASHBOARD"}},
    }
    events = []
    for age in range(12, 0, -1):
        written = {
            **index,
            "facets": {"columnLineage": lineage},
            "outputFacets": {"outputStatistics": {"rowCount": 12 * (age > 6)}},
        }
        events += _run("air.hourly_index", now - timedelta(hours=age), [sensors], [written])
        if age > 6:
            events += _run("air.refresh_dashboard", now - timedelta(hours=age, minutes=-5), [index], [dashboard])
    _write_lines(folder / "events.jsonl", events)


def _write_lines(path: Path, records: Iterable[object]) -> None:
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records), encoding="utf-8")


def _run(job: str, start: datetime, inputs: list[object], outputs: list[object]) -> list[dict[str, object]]:
    shared = {
        "run": {"runId": str(uuid.uuid5(uuid.NAMESPACE_URL, f"{job}{start}"))},
        "job": {"namespace": "airflow", "name": job},
    }
    return [
        {"eventType": "START", "eventTime": start.isoformat(), **shared, "inputs": inputs},
        {
            "eventType": "COMPLETE",
            "eventTime": (start + timedelta(minutes=2)).isoformat(),
            **shared,
            "outputs": outputs,
        },
    ]
