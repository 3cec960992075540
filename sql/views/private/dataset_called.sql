-- The dataset with this name or unique ending of one, as commands find it. Several are an error, and none is no row.
CREATE OR REPLACE MACRO lakecat_store.dataset_called(given) AS TABLE
WITH ranked AS (
    SELECT
        dataset_id, dataset,
        CASE
            WHEN dataset = given THEN 1
            WHEN ends_with(dataset, '/' || given) OR ends_with(dataset, '.' || given) THEN 2
            WHEN ends_with('/' || lower(dataset), '/' || lower(given)) OR ends_with(lower(dataset), '.' || lower(given)) THEN 3
            WHEN lower(dataset) = 'metric:' || lower(given) THEN 4
        END + CASE WHEN is_secondary AND dataset != given THEN 4 ELSE 0 END AS rank
    FROM (
        SELECT dataset_id, name AS dataset, is_secondary FROM lakecat_store.dataset WHERE lakecat_store.is_valid(valid_from, valid_to)
    )
)
SELECT
    CASE
        WHEN count(*) = 1 THEN min(dataset_id)
        ELSE error(given || ' could be any of these. Give more of the name: ' || array_to_string(min(dataset, 10), ', '))
    END AS dataset_id
FROM ranked
WHERE rank = (SELECT min(rank) FROM ranked)
HAVING count(*) > 0;
