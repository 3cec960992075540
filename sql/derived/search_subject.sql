-- Grain: one row per dataset whose entry this commit may have changed. New readers leave its words as they are.
WITH said AS (
    SELECT dataset_id FROM lakecat_store.statement WHERE greatest(valid_from, valid_to) >= $since
),
reworded AS (
    SELECT dataset_id FROM said
    UNION ALL
    SELECT dataset_id FROM lakecat_store.resolution
    WHERE greatest(valid_from, valid_to) >= $since OR valid_to IS NULL AND ref IN (FROM said)
    UNION ALL
    SELECT dataset_id FROM lakecat_store.dataset WHERE greatest(valid_from, valid_to) >= $since
    UNION ALL
    SELECT dataset_id FROM lakecat_store.sibling WHERE greatest(valid_from, valid_to) >= $since
    UNION ALL
    SELECT dataset_id FROM lakecat_store.field WHERE valid_from >= $since OR valid_to >= $since
    UNION ALL
    SELECT dataset_id FROM lakecat_store.measure WHERE greatest(valid_from, valid_to) >= $since AND file_count > 1
    UNION ALL
    -- A file that is renamed changes no measure.
    SELECT DISTINCT dataset_id FROM lakecat_store.file
    WHERE noticed_at >= (SELECT min(occurred_at) FROM lakecat_store.crawl_run WHERE recorded_at >= $since)
    UNION ALL
    SELECT dataset_id FROM lakecat_store.search_entry WHERE is_outdated
),
remeasured AS (
    SELECT dataset_id FROM lakecat_store.measure WHERE greatest(valid_from, valid_to) >= $since
    UNION ALL
    SELECT dataset_id FROM lakecat_store.extent WHERE greatest(valid_from, valid_to) >= $since
    UNION ALL
    SELECT upstream_id FROM lakecat_store.flow
    WHERE greatest(valid_from, valid_to) >= $since
        OR job_id IN (SELECT job_id FROM lakecat_store.query_run WHERE recorded_at >= $since)
)
SELECT dataset_id, bool_or(is_reworded) AS is_reworded
FROM (SELECT dataset_id, true AS is_reworded FROM reworded UNION ALL SELECT dataset_id, false FROM remeasured)
WHERE dataset_id IS NOT NULL
GROUP BY dataset_id
