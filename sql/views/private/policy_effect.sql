-- Grain: one row per person or role, dataset or column, and way in which a policy bears on it.
-- outcome is allow, deny, needs_approval, mask, filter, require_network, or approved for an approval that opens nothing by itself.
CREATE OR REPLACE VIEW lakecat_store.policy_effect AS
WITH approval AS (
    SELECT holder.principal, dataset_id AS origin_id, max(last_day) AS last_day
    FROM main.access_grants
    JOIN lakecat_store.valid_name USING (dataset)
    JOIN lakecat_store.principal AS holder
        ON list_contains(list_append(holder.roles, holder.principal), access_grants.principal)
    WHERE status = 'active'
    GROUP BY holder.principal, dataset_id
),
reach AS MATERIALIZED (FROM lakecat_store.policy_reach),
filterable AS (
    SELECT policy, dataset_id
    FROM reach JOIN lakecat_store.valid_policy USING (policy)
    LEFT JOIN (FROM lakecat_store.field WHERE parent IS NULL AND lakecat_store.is_valid(valid_from, valid_to)) AS field
        USING (dataset_id)
    WHERE reach.effect = 'filter' AND origin_id = dataset_id
    GROUP BY policy, dataset_id, filter_columns
    HAVING list_has_all(list(lower(field.column_name)), filter_columns)
),
judged AS (
    SELECT
        principal, dataset_id, reach.column_name, policy, reach.effect, is_inherited,
        CASE WHEN origin_id != dataset_id THEN origin.dataset END AS through,
        CASE WHEN reach.effect = 'require_approval' THEN approval.last_day END AS last_day,
        CASE
            WHEN reach.effect = 'filter' AND (policy, dataset_id) NOT IN (SELECT (policy, dataset_id) FROM filterable)
                THEN 'deny'
            WHEN reach.effect = 'mask' AND reach.column_name IS NULL THEN 'deny'
            WHEN reach.effect != 'require_approval' THEN reach.effect
            WHEN approval.last_day IS NULL THEN 'needs_approval'
            WHEN origin_id = dataset_id THEN 'allow'
            ELSE 'approved'
        END AS outcome
    FROM (FROM reach WHERE lakecat_store.under_review(dataset_id)) AS reach
    JOIN lakecat_store.policy_audience USING (policy)
    LEFT JOIN approval USING (principal, origin_id)
    JOIN (SELECT dataset_id AS origin_id, dataset FROM lakecat_store.valid_name) AS origin USING (origin_id)
)
SELECT
    principal, dataset_id, column_name, policy, effect, outcome, is_inherited, last_day,
    CASE
        WHEN outcome = 'deny' AND effect != 'deny' THEN format('denied, since the {} {} cannot be applied here', effect, policy)
        WHEN outcome = 'needs_approval' THEN format('{} requires a steward''s approval', policy)
        WHEN outcome = 'require_network' THEN 'only from the networks of ' || policy
        WHEN last_day IS NOT NULL THEN format('approved until {} under {}', last_day, policy)
        ELSE MAP {'allow': 'allowed', 'deny': 'denied', 'mask': 'masked', 'filter': 'rows filtered'}[effect] || ' by ' || policy
    END || coalesce(' (through ' || through || ')', '') AS reason
FROM judged;
