-- Grain: that of `failures`, among the rules' rows in the table or CTE of that name.
CREATE OR REPLACE MACRO lakecat_store.failures_from(found_rows) AS TABLE
WITH failure AS MATERIALIZED (
    SELECT DISTINCT
        dataset, rule, column_name, message,
        coalesce(found.owner, accountable.owner) AS owner,
        lakecat_store.finding_id(rule, dataset, column_name, item) AS finding_id,
        CASE rule WHEN 'breaking_change' THEN item END AS change_id
    FROM query_table(found_rows) AS found JOIN lakecat_store.accountable USING (dataset)
    WHERE severity = 'error' AND NOT EXISTS (
        FROM lakecat_store.valid_waiver AS waiver
        WHERE waiver.rule = found.rule
            AND lakecat_store.waiver_fits(waiver.pattern, waiver.column_name, found.dataset, found.column_name, found.item)
    )
)
SELECT
    reach.dataset, origin AS failed_dataset, depth, failure.rule, failure.column_name, message, owner, taking.author AS taken_by,
    taking.written_at AS taken_at, finding_id, change_id
FROM lakecat_store.reach_from('failure') AS reach
JOIN failure ON failure.dataset = origin
LEFT JOIN (SELECT finding_id, author, written_at FROM dataset_notes WHERE has_it) AS taking USING (finding_id);
