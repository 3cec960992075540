-- A geometry column lies outside the area that its CRS is meant for.
CREATE OR REPLACE VIEW lakecat_store.rule_outside_crs_area AS
SELECT 'warning' AS severity, name AS dataset, column_name, message
FROM lakecat_store.crs_doubt AS doubt JOIN lakecat_store.valid_dataset USING (dataset_id)
WHERE rule = 'outside_crs_area' AND status = 'active' AND lakecat_store.is_valid(doubt.valid_from, doubt.valid_to);
