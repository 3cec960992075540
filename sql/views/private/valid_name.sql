-- Grain: one row per dataset at as_of. It is what a walk through the graph needs of valid_dataset.
CREATE OR REPLACE VIEW lakecat_store.valid_name AS
SELECT dataset_id, name AS dataset
FROM lakecat_store.dataset ANTI JOIN lakecat_store.valid_sibling USING (dataset_id)
WHERE lakecat_store.is_valid(valid_from, valid_to);
