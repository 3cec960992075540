-- Grain: one row per file and span of its dataset: the file's own part of that span, or else all of it.
CREATE OR REPLACE VIEW lakecat_store.file_span AS
WITH spanned AS (
    SELECT
        file.dataset_id, file.path, span.first_time, span.last_time, own.first_time AS own_first, own.last_time AS own_last,
        CASE
            WHEN basis = 'name' THEN lakecat_store.period_in(parse_filename(file.path, 'forward_slash'))
            WHEN basis = 'partitions' THEN lakecat_store.period_in(lakecat_store.partition_day(partition_values)['day'])
            WHEN basis = 'column' THEN lakecat_store.period_from(partition_values[span.column_name], INTERVAL 1 DAY)
        END AS period
    FROM lakecat_store.file
    JOIN lakecat_store.data_span AS span USING (dataset_id)
    LEFT JOIN lakecat_store.file_time AS own
        ON own.dataset_id = file.dataset_id AND own.path = file.path
            AND coalesce(own.column_name, '') = CASE basis WHEN 'metadata' THEN '' WHEN 'column' THEN span.column_name END
    WHERE lakecat_store.in_focus(file.dataset_id)
)
SELECT
    dataset_id, path, coalesce(own_first, period[1], first_time) AS first_time,
    coalesce(own_last, period[2], last_time) AS last_time
FROM spanned;
