-- Grain: one row per name that a pipeline has used, and per sibling, with the dataset that it meant at as_of.
CREATE OR REPLACE VIEW lakecat_store.valid_resolution AS
SELECT ref, dataset_id FROM lakecat_store.resolution WHERE lakecat_store.is_valid(valid_from, valid_to);
