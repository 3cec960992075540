-- Grain: one row per person or role, and dataset. Deny wins, and what no policy allows is denied.
CREATE OR REPLACE VIEW policy_decisions AS
WITH bearing AS (
    SELECT
        principal, dataset_id,
        CASE
            WHEN bool_or(outcome = 'deny' AND column_name IS NULL) THEN 'deny'
            WHEN bool_or(outcome = 'needs_approval' AND column_name IS NULL) THEN 'needs_approval'
            WHEN bool_or(outcome = 'allow') THEN 'allow'
            WHEN bool_or(outcome = 'needs_approval') THEN 'needs_approval'
        END AS decision,
        list(DISTINCT reason) FILTER (outcome = 'deny' AND column_name IS NULL) AS denials,
        list(DISTINCT reason) FILTER (outcome = 'needs_approval') AS demands,
        list(DISTINCT reason) FILTER (outcome IN ('allow', 'approved', 'filter', 'require_network')) AS permissions,
        list_sort(list(DISTINCT policy) FILTER (outcome = 'filter')) AS filters,
        list_sort(list(DISTINCT policy) FILTER (outcome = 'require_network')) AS network_policies,
        list_sort(list(DISTINCT policy) FILTER (outcome != 'allow' AND outcome != 'approved')) AS restrictions,
        min(last_day) FILTER (column_name IS NULL) AS last_day
    FROM lakecat_store.policy_effect
    GROUP BY principal, dataset_id
)
SELECT
    principal, principal_kind, dataset, coalesce(bearing.decision, 'deny') AS decision,
    coalesce(array_to_string(list_sort(
        CASE bearing.decision WHEN 'deny' THEN denials WHEN 'needs_approval' THEN demands WHEN 'allow' THEN permissions END
    ), '; '), 'no policy allows it') AS reason,
    coalesce(filters, []) AS filters, coalesce(restrictions, []) AS restrictions, last_day,
    coalesce(network_policies, []) AS network_policies
FROM lakecat_store.principal
CROSS JOIN (FROM lakecat_store.valid_name WHERE lakecat_store.under_review(dataset_id))
LEFT JOIN bearing USING (principal, dataset_id);

COMMENT ON VIEW policy_decisions IS 'One row per person or role, and dataset: whether they may read it, and why.';
COMMENT ON COLUMN policy_decisions.principal IS 'The person or role.';
COMMENT ON COLUMN policy_decisions.principal_kind IS 'user or role.';
COMMENT ON COLUMN policy_decisions.dataset IS 'The name of the dataset.';
COMMENT ON COLUMN policy_decisions.decision IS
    'allow, deny or needs_approval. After an allow, column_decisions may still restrict columns.';
COMMENT ON COLUMN policy_decisions.reason IS 'Which policies decide it.';
COMMENT ON COLUMN policy_decisions.filters IS 'The policies that filter its rows. A row must pass them all.';
COMMENT ON COLUMN policy_decisions.restrictions IS 'Every policy that withholds it, or any of its rows or columns.';
COMMENT ON COLUMN policy_decisions.last_day IS 'The last day of the approval that the access depends on, if any.';
COMMENT ON COLUMN policy_decisions.network_policies IS
    'The policies that require a network. The reader must be in one of the networks of each policy.';
