-- Grain: one row per box of a cover that may no longer hold the data, among the datasets that a crawl has just written.
WITH own AS (SELECT rowid AS row_id, dataset_id, path, version FROM lakecat_store.cover WHERE dataset_id IN (SELECT unnest($ids))),
changed AS (
    SELECT dataset_id FROM lakecat_store.measure WHERE valid_from = $now
    UNION ALL
    SELECT dataset_id FROM lakecat_store.extent WHERE valid_from = $now
    UNION ALL
    SELECT dataset_id FROM lakecat_store.arrival WHERE recorded_at = $now
),
present AS (
    SELECT dataset_id, path, size_bytes + coalesce(digest, floor(epoch(modified_at))::BIGINT) AS version
    FROM lakecat_store.file
    WHERE dataset_id IN (SELECT dataset_id FROM own)
)
SELECT row_id FROM own SEMI JOIN changed USING (dataset_id) WHERE path IS NULL
UNION ALL
SELECT row_id FROM own ANTI JOIN present USING (dataset_id, path, version) WHERE path IS NOT NULL
