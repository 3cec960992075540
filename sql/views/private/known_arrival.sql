-- Grain: one row per sign that rows arrived, from crawls and from jobs.
-- A run that does not say how much it wrote counts only where no crawl can tell. A sibling's count until it is joined.
CREATE OR REPLACE VIEW lakecat_store.known_arrival AS
WITH seen AS (
    SELECT coalesce(resolution.dataset_id, arrival.dataset_id) AS dataset_id, occurred_at, basis, is_bound, recorded_at
    FROM lakecat_store.arrival
    LEFT JOIN lakecat_store.valid_resolution AS resolution ON resolution.ref = arrival.dataset_id
    LEFT JOIN lakecat_store.valid_sibling AS sibling ON sibling.dataset_id = arrival.dataset_id
    WHERE lakecat_store.in_focus(arrival.dataset_id) AND lakecat_store.is_known(recorded_at)
        AND (joined_at IS NULL OR is_whole AND recorded_at < joined_at)
)
SELECT dataset_id, occurred_at, basis, is_bound, recorded_at FROM seen
UNION ALL
SELECT dataset_id, ended_at AS occurred_at, '' AS basis, false AS is_bound, ended_at AS recorded_at
FROM lakecat_store.run_dataset JOIN lakecat_store.run USING (job_id, run_id)
WHERE is_output AND moves_rows AND status = 'succeeded' AND (
    row_count > 0
    OR row_count IS NULL AND dataset_id NOT IN (SELECT dataset_id FROM lakecat_store.arrival WHERE NOT is_bound)
);
