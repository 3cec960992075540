-- The last result of a check is no pass. Unless it is only a warning, it concerns the owners downstream too.
CREATE OR REPLACE VIEW lakecat_store.rule_failed_check AS
WITH failure AS MATERIALIZED (
    FROM main.check_results WHERE is_latest AND status IN ('failed', 'warning', 'error')
),
severe AS MATERIALIZED (SELECT dataset FROM failure WHERE status != 'warning'),
downstream AS (
    SELECT reach.origin AS dataset, list_sort(list(DISTINCT owner)) AS owners
    FROM lakecat_store.reach_from('severe') AS reach
    JOIN lakecat_store.valid_name USING (dataset)
    JOIN lakecat_store.annotation USING (dataset_id)
    WHERE column_name IS NULL AND owner IS NOT NULL AND depth > 0
    GROUP BY reach.origin
)
SELECT
    CASE status WHEN 'warning' THEN 'warning' ELSE 'error' END AS severity, dataset, column_name,
    origin || ' ' || check_name AS item,
    'The check ' || check_name || CASE status WHEN 'error' THEN ' could not be run' ELSE ' failed' END
        || coalesce(': ' || message, '.') AS message,
    CASE WHEN status != 'warning' THEN owners END AS also_tell
FROM failure LEFT JOIN downstream USING (dataset);
