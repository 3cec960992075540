-- What a dataset is called within its folder or schema. In a path, dots divide nothing: delta/table-0.8.0.
CREATE OR REPLACE MACRO lakecat_store.last_part(dataset_name) AS
regexp_extract(dataset_name, '(?:"[^"]*"|(?:[^/."]|\.\d)*(?:\.(?:parquet|fgb|shp|geojson|gpkg|json|csv|jsonl|avro|orc|arrow))?)$');
