-- Grain: one row per dataset in temp.search_subject that is still in the catalog. It keeps its number and its deadlines.
WITH said AS MATERIALIZED (FROM lakecat_store.annotation SEMI JOIN temp.search_subject USING (dataset_id)),
of_columns AS (
    SELECT dataset_id, list_sort(list_distinct(flatten(list(tags)))) AS tags
    FROM said
    WHERE column_name IS NOT NULL
    GROUP BY dataset_id
),
width AS (
    SELECT
        dataset_id, count(*) AS column_count,
        -- The name's MD5 modulo 127. It is taken by halves, since dividing 128 bits is fifty times as slow.
        bit_or(1::UHUGEINT << (md5_number_lower(name) % 127 * 2 + md5_number_upper(name) % 127) % 127) AS column_bits
    FROM (
        SELECT dataset_id, lower(column_name) AS name
        FROM lakecat_store.field SEMI JOIN temp.search_subject USING (dataset_id)
        WHERE valid_to IS NULL AND parent IS NULL AND lakecat_store.in_focus(dataset_id)
    )
    GROUP BY dataset_id
),
-- Each job that reads a dataset is one use of it, or as many as the query log has.
used AS (
    SELECT upstream_id AS dataset_id, count(*) AS uses
    FROM (SELECT DISTINCT job_id, upstream_id FROM lakecat_store.flow WHERE valid_to IS NULL)
    LEFT JOIN lakecat_store.query_run USING (job_id)
    WHERE upstream_id IN (SELECT dataset_id FROM temp.search_subject)
    GROUP BY upstream_id
)
SELECT
    coalesce(
        old.entry,
        (SELECT coalesce(max(entry), 0) FROM lakecat_store.search_entry)
        + row_number() OVER (PARTITION BY old.entry ORDER BY dataset.name)
    )::INTEGER AS entry,
    dataset_id, dataset.name, dataset.source, dataset.kind, dataset.format, dataset.status, own.lifecycle, own.owner,
    own.domain, own.description, coalesce(own.tags, []) AS tags, coalesce(of_columns.tags, []) AS column_tags,
    measure.row_count, measure.file_count, coalesce(width.column_count, 0) AS column_count, width.column_bits,
    extent.crs, extent.west, extent.south, extent.east, extent.north,
    len(lakecat_store.words(lakecat_store.last_part(dataset.name))) AS name_length,
    -- Use outweighs freshness, which search_score adds, and freshness outweighs having an owner.
    (
        1 + CASE WHEN uses > 0 THEN 0.02 + 0.02 * ln(uses) / (3 + ln(uses)) ELSE 0 END
        + 0.001 * (own.owner IS NOT NULL)::INTEGER + 0.001 * (own.lifecycle IS NOT DISTINCT FROM 'certified')::INTEGER
    ) * CASE
        WHEN dataset.status = 'missing' THEN 0.05 WHEN own.lifecycle IN ('deprecated', 'archived') THEN 0.1 ELSE 1
    END AS standing,
    old.due_at, old.late_at, old.stale_at, coalesce(old.is_empty_run, false) AS is_empty_run,
    NULL::BOOLEAN AS is_outdated
FROM lakecat_store.valid_dataset AS dataset
JOIN temp.search_subject USING (dataset_id)
LEFT JOIN lakecat_store.search_entry AS old USING (dataset_id)
LEFT JOIN (FROM said WHERE column_name IS NULL) AS own USING (dataset_id)
LEFT JOIN of_columns USING (dataset_id)
LEFT JOIN width USING (dataset_id)
LEFT JOIN used USING (dataset_id)
LEFT JOIN (FROM lakecat_store.measure WHERE valid_to IS NULL) AS measure USING (dataset_id)
LEFT JOIN (
    FROM lakecat_store.extent
    WHERE valid_to IS NULL AND lakecat_store.in_focus(dataset_id)
    QUALIFY row_number() OVER (PARTITION BY dataset_id ORDER BY is_primary DESC, column_name) = 1
) AS extent USING (dataset_id)
