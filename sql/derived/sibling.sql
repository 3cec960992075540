-- Grain: one row per dataset of a lake that is the files of a metastore's table, or that a DuckLake has left behind.
WITH standing AS MATERIALIZED (
    SELECT dataset_id, source_id, format, uri, location, data_folder, status = 'active' AS is_active, source_uri
    FROM lakecat_store.dataset
    JOIN (SELECT source_id, uri AS source_uri FROM lakecat_store.source WHERE valid_to IS NULL) USING (source_id)
    WHERE valid_to IS NULL
),
-- Each dataset that no metastore names, with its own URI and every folder above it.
placed AS MATERIALIZED (
    SELECT *, unnest([array_to_string(parts[:depth], '/') FOR depth IN range(1, len(parts) + 1)]) AS folder
    FROM (
        SELECT dataset_id, source_id, format, uri, is_active, source_uri, split(uri, '/') AS parts
        FROM standing
        WHERE location IS NULL AND data_folder IS NULL
    )
),
-- A data folder may hold other files too, but only DuckLake gives them such names.
of_ducklake AS MATERIALIZED (
    SELECT dataset_id
    FROM lakecat_store.file SEMI JOIN (FROM placed WHERE folder IN (SELECT data_folder FROM standing)) USING (dataset_id)
    GROUP BY dataset_id
    HAVING bool_and(regexp_matches(path, '(^|/)ducklake-[^/]*$'))
),
inside AS MATERIALIZED (
    SELECT
        placed.dataset_id, placed.source_id, placed.is_active, placed.source_uri, named.dataset_id AS primary_id,
        named.source_uri AS primary_source_uri, named.is_active AS is_named, named.location,
        placed.uri = named.location AND placed.format = named.format AS is_same_folder,
        -- Either crawl may be a step ahead of the other, so two that have shared a file go on being one.
        (placed.dataset_id, named.dataset_id) IN (
            SELECT (dataset_id, primary_id) FROM lakecat_store.sibling WHERE valid_to IS NULL AND primary_id IS NOT NULL
        ) AS was_joined,
        named.data_folder IS NOT NULL AND placed.dataset_id IN (FROM of_ducklake) AS is_managed
    FROM placed JOIN standing AS named ON named.location = placed.folder
),
-- To lie inside a table's folder proves nothing, since the table may not count those files.
doubtful AS MATERIALIZED (FROM inside WHERE NOT (is_same_folder OR was_joined OR is_managed)),
sharing AS (
    SELECT DISTINCT own.dataset_id, primary_id
    FROM (
        SELECT dataset_id, primary_id, lakecat_store.file_uri(source_uri, path) AS uri
        FROM doubtful JOIN lakecat_store.file USING (dataset_id)
    ) AS own
    SEMI JOIN (
        SELECT primary_id, lakecat_store.file_uri(primary_source_uri, path) AS uri
        FROM (SELECT DISTINCT primary_id, primary_source_uri FROM doubtful)
        JOIN lakecat_store.file ON file.dataset_id = primary_id
    ) USING (primary_id, uri)
),
-- Files that outlive their table are a dataset again. If two tables fit equally well, neither is chosen.
joined AS (
    SELECT dataset_id, source_id, is_active, min(primary_id) AS primary_id
    FROM (
        FROM inside
        WHERE (
                is_same_folder OR was_joined OR is_managed
                OR (dataset_id, primary_id) IN (SELECT (dataset_id, primary_id) FROM sharing)
            )
            AND (is_named OR is_managed OR NOT is_active)
        QUALIFY rank() OVER (PARTITION BY dataset_id ORDER BY is_named DESC, len(location) DESC) = 1
    )
    GROUP BY dataset_id, source_id, is_active
    HAVING count(*) = 1
)
SELECT
    dataset_id, primary_id,
    primary_id IS NOT NULL AND count(*) OVER (PARTITION BY primary_id, source_id, is_active) = 1 AS is_whole
FROM joined FULL JOIN of_ducklake USING (dataset_id)
