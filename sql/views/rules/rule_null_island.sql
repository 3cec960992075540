-- Some points are at 0,0, far from all the others.
CREATE OR REPLACE VIEW lakecat_store.rule_null_island AS
SELECT
    'warning' AS severity, name AS dataset, column_name,
    strays_at_origin || CASE WHEN strays_at_origin = 1 THEN ' stray point was' ELSE ' stray points were' END
        || ' found at 0,0, far from the rest. That often stands for a missing position.' AS message
FROM lakecat_store.extent JOIN lakecat_store.valid_dataset USING (dataset_id)
WHERE strays_at_origin > 0 AND status = 'active' AND lakecat_store.is_valid(extent.valid_from, extent.valid_to);
