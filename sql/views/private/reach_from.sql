-- Grain: one row per `dataset` of the table or CTE of that name, and dataset that is downstream of it or is itself.
-- The recursion goes past depth 0 only where the closure is not stored.
CREATE OR REPLACE MACRO lakecat_store.reach_from(origin_rows) AS TABLE
WITH RECURSIVE step AS MATERIALIZED (FROM lakecat_store.valid_edge WHERE lakecat_store.must_walk('tables')),
reach (origin, dataset_id, depth) USING KEY (origin, dataset_id) AS (
    SELECT dataset AS origin, dataset_id, 0 AS depth FROM lakecat_store.valid_name SEMI JOIN query_table(origin_rows) USING (dataset)
    UNION
    SELECT DISTINCT reach.origin, step.downstream_id AS dataset_id, reach.depth + 1 AS depth
    FROM reach
    JOIN step ON step.upstream_id = reach.dataset_id
    ANTI JOIN recurring.reach AS known ON known.origin = reach.origin AND known.dataset_id = step.downstream_id
)
SELECT origin, dataset, depth FROM reach JOIN lakecat_store.valid_name USING (dataset_id)
UNION ALL
SELECT upstream, downstream, depth
FROM lakecat_store.stored_closure SEMI JOIN query_table(origin_rows) ON dataset = upstream
WHERE graph = 'tables';
