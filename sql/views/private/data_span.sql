-- Grain: one row per dataset and span of time that its data is from. A NULL end is open.
-- Only those of the best rank count: what people say, then a declared column, then the data's own metadata, then its
-- partitions, names and time columns together, and last what only records loading. A sensitive column has no range.
CREATE OR REPLACE VIEW lakecat_store.data_span AS
WITH said AS MATERIALIZED (
    SELECT
        dataset_id,
        TRY_CAST(arg_max(value, rank) FILTER (attribute = 'time_start') AS TIMESTAMPTZ) AS first_time,
        TRY_CAST(arg_max(value, rank) FILTER (attribute = 'time_end') AS TIMESTAMPTZ) AS last_time,
        arg_max(value, rank) FILTER (attribute = 'time_column') AS time_column
    FROM (
        SELECT dataset_id, attribute, value, lakecat_store.annotation_rank(origin, valid_from, value) AS rank
        FROM lakecat_store.valid_statement
        WHERE starts_with(attribute, 'time_')
    )
    GROUP BY dataset_id
),
found AS (
    SELECT dataset_id, 'column' AS basis, column_name, first_time, last_time FROM lakecat_store.time_range
    UNION ALL
    SELECT dataset_id, basis, column_name, first_time, last_time
    FROM lakecat_store.time_span
    WHERE coalesce(first_time, last_time) IS NOT NULL AND lakecat_store.in_focus(dataset_id)
),
ranked AS (
    SELECT dataset_id, 'declared' AS basis, NULL AS column_name, first_time, last_time, 1 AS rank
    FROM said
    WHERE coalesce(first_time, last_time) IS NOT NULL
    UNION ALL
    SELECT
        dataset_id, basis, column_name, found.first_time, found.last_time,
        CASE
            WHEN time_column IS NOT NULL THEN 2
            WHEN basis = 'metadata' THEN 3
            WHEN lakecat_store.is_load_time(column_name) THEN 5
            ELSE 4
        END AS rank
    FROM found LEFT JOIN said USING (dataset_id)
    WHERE time_column IS NULL OR lower(time_column) = lower(column_name)
)
SELECT dataset_id, basis, column_name, first_time, last_time
FROM ranked
QUALIFY rank = min(rank) OVER (PARTITION BY dataset_id);
