-- Grain: one row per dataset at as_of, with its source. A sibling is shown as its table, and has no row.
CREATE OR REPLACE VIEW lakecat_store.valid_dataset AS
SELECT
    dataset.dataset_id, dataset.source_id, dataset.name, dataset.kind, dataset.format, dataset.uri, dataset.status,
    dataset.partition_keys, dataset.grouping_reason, dataset.native_kind, dataset.definition, dataset.dialect,
    dataset.is_secondary IS true AS is_secondary, source.name AS source, source.uri AS source_uri
FROM lakecat_store.dataset
ANTI JOIN lakecat_store.valid_sibling USING (dataset_id)
LEFT JOIN lakecat_store.source
    ON source.source_id = dataset.source_id AND lakecat_store.is_valid(source.valid_from, source.valid_to)
WHERE lakecat_store.in_focus(dataset.dataset_id) AND lakecat_store.is_valid(dataset.valid_from, dataset.valid_to);
