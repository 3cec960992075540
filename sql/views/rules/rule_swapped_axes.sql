-- A geometry column makes sense only with its x and y the other way round.
CREATE OR REPLACE VIEW lakecat_store.rule_swapped_axes AS
SELECT 'warning' AS severity, name AS dataset, column_name, message
FROM lakecat_store.crs_doubt AS doubt JOIN lakecat_store.valid_dataset USING (dataset_id)
WHERE rule = 'swapped_axes' AND status = 'active' AND lakecat_store.is_valid(doubt.valid_from, doubt.valid_to);
