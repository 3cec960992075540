-- A geometry column's CRS is projected, and all its coordinates could be degrees.
CREATE OR REPLACE VIEW lakecat_store.rule_degrees_as_metres AS
SELECT 'warning' AS severity, name AS dataset, column_name, message
FROM lakecat_store.crs_doubt AS doubt JOIN lakecat_store.valid_dataset USING (dataset_id)
WHERE rule = 'degrees_as_metres' AND status = 'active' AND lakecat_store.is_valid(doubt.valid_from, doubt.valid_to);
