-- Grain: one row per column of dates or times whose range is known: from the files' statistics, and from a profile.
CREATE OR REPLACE VIEW lakecat_store.time_range AS
WITH ranged AS (
    -- Text has no range, so only times are written like this. That spares joining every column to its type.
    SELECT dataset_id, column_name, min_value, max_value
    FROM lakecat_store.field_range
    WHERE max_value LIKE '____-__-__%' AND lakecat_store.in_focus(dataset_id)
    UNION ALL
    SELECT dataset_id, column_name, min_value, max_value
    FROM lakecat_store.profile
    WHERE valid_to IS NULL AND max_value LIKE '____-__-__%' AND lakecat_store.in_focus(dataset_id)
)
SELECT
    dataset_id, column_name, timezone('UTC', min(TRY_CAST(min_value AS TIMESTAMP))) AS first_time,
    -- A date stands for its whole day.
    timezone('UTC', max(TRY_CAST(CASE WHEN len(max_value) = 10 THEN max_value || ' 23:59:59.999999' ELSE max_value END AS TIMESTAMP)))
        AS last_time
FROM ranged
GROUP BY dataset_id, column_name
HAVING first_time <= last_time;
