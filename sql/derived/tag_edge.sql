-- Grain: one row per sensitive tag, and step by which values with that tag go from one column to another.
SELECT DISTINCT upstream_id, upstream_column, downstream_id, downstream_column, next.tag
FROM (
    SELECT
        upstream_id, own.column_name AS upstream_column, downstream_id, tag,
        CASE step.downstream_column WHEN '*' THEN own.column_name ELSE step.downstream_column END AS downstream_column
    FROM lakecat_store.sensitive_column AS own
    JOIN lakecat_store.column_step AS step ON upstream_id = own.dataset_id
    WHERE carries_values AND lakecat_store.columns_meet(step.upstream_column, own.column_name)
) AS next
ANTI JOIN (FROM lakecat_store.sensitive_tag WHERE is_rejected) AS rejected
    ON dataset_id = downstream_id AND column_name = downstream_column AND rejected.tag = next.tag
