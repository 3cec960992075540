-- Grain: one row per dataset of a lake that is shown as a metastore's table at as_of, or not at all.
CREATE OR REPLACE VIEW lakecat_store.valid_sibling AS
SELECT dataset_id, primary_id, is_whole, valid_from AS joined_at
FROM lakecat_store.sibling
WHERE lakecat_store.is_valid(valid_from, valid_to);
