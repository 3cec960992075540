-- Grain: one row per box of a cover, or of a file or table that has none; two if it crosses the antimeridian. Always current.
CREATE OR REPLACE VIEW spatial_cover AS
WITH half AS (
    SELECT
        dataset_id, path, column_name, box.west, box.south,
        CASE WHEN box.west > box.east THEN 180 ELSE box.east END AS east, box.north
    FROM lakecat_store.finest_box AS box
    WHERE box.west IS NOT NULL
    UNION ALL
    SELECT dataset_id, path, column_name, -180 AS west, box.south, box.east, box.north
    FROM lakecat_store.finest_box AS box
    WHERE box.west > box.east
)
SELECT
    dataset.name AS dataset, coalesce(lakecat_store.file_uri(dataset.source_uri, half.path), dataset.uri) AS uri,
    half.column_name, half.west, half.south, half.east, half.north
FROM half
JOIN lakecat_store.valid_dataset AS dataset USING (dataset_id)
WHERE dataset.status = 'active';

COMMENT ON VIEW spatial_cover IS
    'WGS 84 boxes that together hold the data of each file or table: its cover, or else its box in spatial_index.';
COMMENT ON COLUMN spatial_cover.dataset IS 'The name of the dataset.';
COMMENT ON COLUMN spatial_cover.uri IS 'The file, or the table.';
COMMENT ON COLUMN spatial_cover.column_name IS 'The geometry column.';
COMMENT ON COLUMN spatial_cover.west IS 'The western edge. Never greater than east.';
COMMENT ON COLUMN spatial_cover.south IS 'The southern edge.';
COMMENT ON COLUMN spatial_cover.east IS 'The eastern edge.';
COMMENT ON COLUMN spatial_cover.north IS 'The northern edge.';
