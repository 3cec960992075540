-- Grain: one row per dataset and crawl that found it new or written to.
CREATE OR REPLACE VIEW size_history AS
SELECT
    found.dataset, measure.valid_from AS measured_at, measure.row_count, measure.size_bytes,
    measure.file_count
FROM lakecat_store.any_name AS found
JOIN lakecat_store.measure ON measure.dataset_id = found.found_id
WHERE lakecat_store.in_focus(measure.dataset_id) AND lakecat_store.is_known(measure.valid_from)
    AND found.is_whole AND measure.valid_from < found.ends_at;

COMMENT ON VIEW size_history IS 'One row per dataset and crawl that found it new or written to.';
COMMENT ON COLUMN size_history.dataset IS 'The name of the dataset.';
COMMENT ON COLUMN size_history.measured_at IS 'When the crawl was saved.';
COMMENT ON COLUMN size_history.row_count IS 'The number of rows then.';
COMMENT ON COLUMN size_history.size_bytes IS 'Its size then.';
COMMENT ON COLUMN size_history.file_count IS 'The number of its data files then.';
