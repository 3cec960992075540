-- Grain: one row per statement at as_of, on the dataset and column that it is about. subject_id is the one it names.
-- What a crawl has said or inferred of a sibling stays with it, since its table has its own.
CREATE OR REPLACE VIEW lakecat_store.valid_statement AS
SELECT
    coalesce(resolution.dataset_id, statement.dataset_id) AS dataset_id,
    coalesce(spelling.column_name, statement.column_name) AS column_name, statement.attribute, statement.value,
    statement.item, statement.origin, statement.reporter, statement.valid_from, statement.dataset_id AS subject_id
FROM lakecat_store.statement
LEFT JOIN lakecat_store.valid_resolution AS resolution
    ON resolution.ref = CASE WHEN statement.origin NOT IN ('source', 'inferred') THEN statement.dataset_id END
LEFT JOIN (FROM lakecat_store.spelling WHERE lakecat_store.is_valid(valid_from, valid_to)) AS spelling
    ON spelling.dataset_id = resolution.dataset_id AND spelling.reported = statement.column_name
WHERE lakecat_store.in_focus(statement.dataset_id) AND lakecat_store.is_valid(statement.valid_from, statement.valid_to);
