-- Grain: one row per column, sensitive tag, and tagged column that its values come from (itself, at depth 0).
-- A tag stops at a count, and at a column on which a person has rejected it, such as one that holds only a hash.
-- The recursion goes past depth 0 only where the closure is not stored.
CREATE OR REPLACE VIEW sensitive_columns AS
WITH RECURSIVE said AS MATERIALIZED (FROM lakecat_store.sensitive_tag),
rejected AS (FROM said WHERE is_rejected),
tagged AS (FROM said WHERE NOT is_rejected),
step AS MATERIALIZED (FROM lakecat_store.column_step WHERE carries_values AND lakecat_store.must_walk('tags')),
reach (origin_id, origin_column, tag, dataset_id, column_name, depth)
USING KEY (origin_id, origin_column, tag, dataset_id, column_name) AS (
    SELECT dataset_id AS origin_id, column_name AS origin_column, tag, dataset_id, column_name, 0 AS depth FROM tagged
    UNION
    SELECT DISTINCT next.origin_id, next.origin_column, next.tag, next.dataset_id, next.column_name, next.depth
    FROM (
        SELECT
            reach.origin_id, reach.origin_column, reach.tag, step.downstream_id AS dataset_id,
            CASE step.downstream_column WHEN '*' THEN reach.column_name ELSE step.downstream_column END AS column_name,
            reach.depth + 1 AS depth
        FROM reach JOIN step ON step.upstream_id = reach.dataset_id
        WHERE lakecat_store.columns_meet(step.upstream_column, reach.column_name)
    ) AS next
    ANTI JOIN rejected USING (dataset_id, column_name, tag)
    ANTI JOIN recurring.reach AS known USING (origin_id, origin_column, tag, dataset_id, column_name)
),
named AS NOT MATERIALIZED (SELECT dataset, column_name, tag FROM tagged JOIN lakecat_store.valid_name USING (dataset_id)),
pair AS NOT MATERIALIZED (
    SELECT own.dataset, column_name, tag, origin.dataset AS from_dataset, origin_column AS from_column, depth
    FROM reach
    JOIN lakecat_store.valid_name AS own ON own.dataset_id = reach.dataset_id
    JOIN lakecat_store.valid_name AS origin ON origin.dataset_id = origin_id
    UNION ALL
    SELECT downstream, downstream_column, tag, upstream, upstream_column, depth
    FROM lakecat_store.stored_closure AS stored
    SEMI JOIN named ON dataset = upstream AND column_name = upstream_column AND named.tag = stored.tag
    WHERE graph = 'tags'
)
SELECT pair.*, named.tag IS NOT NULL AS is_tagged FROM pair LEFT JOIN named USING (dataset, column_name, tag);

COMMENT ON VIEW sensitive_columns IS
    'One row per column that holds sensitive values, and tagged column that the values come from. A count of them is not sensitive.';
COMMENT ON COLUMN sensitive_columns.dataset IS 'The name of the dataset.';
COMMENT ON COLUMN sensitive_columns.column_name IS 'Its column.';
COMMENT ON COLUMN sensitive_columns.tag IS
    'The tag: pii, personal, sensitive, confidential, phi or pci, alone or as in pii:email.';
COMMENT ON COLUMN sensitive_columns.from_dataset IS 'The dataset in which the values are tagged.';
COMMENT ON COLUMN sensitive_columns.from_column IS 'The tagged column in from_dataset.';
COMMENT ON COLUMN sensitive_columns.depth IS
    'How many steps upstream the tagged column is. 0 for the tagged column itself.';
COMMENT ON COLUMN sensitive_columns.is_tagged IS 'Whether this column has the tag itself.';
