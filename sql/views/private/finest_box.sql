-- Grain: one row per box that an area search goes by: those of a file's or table's cover, or else its one box.
CREATE OR REPLACE VIEW lakecat_store.finest_box AS
SELECT 2 * rowid AS box_id, dataset_id, path, column_name, box.west, box.south, box.east, box.north
FROM lakecat_store.box
WHERE has_cover IS NULL
UNION ALL
SELECT 2 * rowid + 1 AS box_id, dataset_id, path, column_name, cover.west, cover.south, cover.east, cover.north
FROM lakecat_store.cover;
