-- Grain: one row per dataset at as_of, and name that a crawl has given it: its own, and those of its siblings.
-- is_whole is false for the name of a part of it. What is stored under found_id is its history until ends_at.
CREATE OR REPLACE VIEW lakecat_store.any_name AS
SELECT
    own.dataset_id, own.dataset, found.dataset_id AS found_id, found.name, found.uri, found.source_id, found.is_secondary,
    coalesce(sibling.is_whole, true) AS is_whole, coalesce(sibling.joined_at, 'infinity'::TIMESTAMPTZ) AS ends_at
FROM lakecat_store.dataset AS found
LEFT JOIN lakecat_store.valid_sibling AS sibling ON sibling.dataset_id = found.dataset_id
JOIN lakecat_store.valid_name AS own ON own.dataset_id = coalesce(sibling.primary_id, found.dataset_id)
WHERE lakecat_store.is_valid(found.valid_from, found.valid_to);
