-- A few rows have coordinates that are nowhere on Earth, such as -9999.
CREATE OR REPLACE VIEW lakecat_store.rule_coordinate_outliers AS
SELECT
    'warning' AS severity, name AS dataset, column_name,
    outliers || CASE WHEN outliers = 1 THEN ' row is an outlier' ELSE ' rows are outliers' END
        || ', with coordinates such as -9999 that are nowhere on Earth. The extent leaves those out.' AS message
FROM lakecat_store.extent JOIN lakecat_store.valid_dataset USING (dataset_id)
WHERE outliers > 0 AND status = 'active' AND lakecat_store.is_valid(extent.valid_from, extent.valid_to);
