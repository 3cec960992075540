-- Grain: one row per instant and active dataset: now, and with history the end of each of the last 90 days that had a
-- commit and each of the last ten commits.
CREATE OR REPLACE MACRO lakecat_store.quality_at(with_history) AS TABLE
WITH instant AS (
    SELECT committed_at AS measured_at
    FROM lakecat_store.commit_log
    WHERE lakecat_store.is_known(committed_at)
    QUALIFY row_number() OVER (ORDER BY committed_at DESC) <= CASE WHEN with_history THEN 10 ELSE 1 END
        OR with_history AND dense_rank() OVER (ORDER BY lakecat_store.day_of(committed_at) DESC) <= 90
        AND committed_at = max(committed_at) OVER (PARTITION BY lakecat_store.day_of(committed_at))
),
standing AS (
    SELECT measured_at, dataset_id, name, source_id
    FROM instant JOIN lakecat_store.dataset ON valid_from <= measured_at AND measured_at < coalesce(valid_to, 'infinity')
    WHERE status = 'active' AND kind != 'external' AND NOT EXISTS (
        FROM lakecat_store.sibling
        WHERE sibling.dataset_id = dataset.dataset_id
            AND sibling.valid_from <= measured_at AND measured_at < coalesce(sibling.valid_to, 'infinity')
    )
),
said AS (
    SELECT
        measured_at, coalesce(resolution.dataset_id, statement.dataset_id) AS dataset_id,
        arg_max(value, list_position(['default', 'pipeline', 'declared', 'person'], origin)) FILTER (attribute = 'domain') AS domain,
        bool_or(attribute = 'owner') AS has_owner, bool_or(attribute = 'expect') AS has_expectation,
        bool_or(attribute = 'description' AND column_name IS NULL) AS has_description,
        count(DISTINCT lower(column_name)) FILTER (attribute = 'description') AS described_columns
    FROM instant
    JOIN lakecat_store.statement
        ON statement.valid_from <= measured_at AND measured_at < coalesce(statement.valid_to, 'infinity')
    LEFT JOIN lakecat_store.resolution
        ON resolution.ref = statement.dataset_id
        AND resolution.valid_from <= measured_at AND measured_at < coalesce(resolution.valid_to, 'infinity')
    WHERE attribute IN ('domain', 'owner', 'expect', 'description')
    GROUP BY ALL
),
width AS (
    SELECT measured_at, dataset_id, sum(width) AS width
    FROM instant
    JOIN (
        SELECT dataset_id, valid_from, valid_to, count(*) AS width FROM lakecat_store.field WHERE parent IS NULL GROUP BY ALL
    ) ON valid_from <= measured_at AND measured_at < coalesce(valid_to, 'infinity')
    GROUP BY ALL
),
linked AS (
    SELECT DISTINCT measured_at, unnest([upstream_id, downstream_id]) AS dataset_id
    FROM instant JOIN lakecat_store.edge ON valid_from <= measured_at AND measured_at < coalesce(valid_to, 'infinity')
),
judged AS (
    SELECT
        measured_at, name AS dataset, domain, coalesce(said.has_owner, false) AS has_owner,
        coalesce(said.has_description, false) AS has_description,
        CASE WHEN width > 0 THEN least(1, coalesce(described_columns, 0) / width) END AS column_described_share,
        linked.dataset_id IS NOT NULL AS has_lineage, coalesce(said.has_expectation, false) AS has_expectation
    FROM standing
    LEFT JOIN said USING (measured_at, dataset_id)
    LEFT JOIN width USING (measured_at, dataset_id)
    LEFT JOIN linked USING (measured_at, dataset_id)
)
SELECT
    measured_at, dataset, domain, has_owner, has_description, column_described_share, has_lineage, has_expectation,
    -- A dataset with no columns is judged by the rest.
    (
        30 * has_owner::INTEGER + 25 * has_description::INTEGER + 15 * coalesce(column_described_share, 0)
        + 15 * has_lineage::INTEGER + 15 * has_expectation::INTEGER
    ) / CASE WHEN column_described_share IS NULL THEN 85 ELSE 100 END AS quality_score
FROM judged;
