-- Grain: one row per graph, and pair of its nodes with a path between them now. It is empty under as_of.
-- A filter on either name reaches the tables, so only that node's rows are read.
CREATE OR REPLACE VIEW lakecat_store.stored_closure AS
WITH named AS NOT MATERIALIZED (
    SELECT graph, node, block, dataset, column_name, tag
    FROM lakecat_store.closure_node JOIN lakecat_store.valid_name USING (dataset_id)
)
SELECT
    reached.graph, above.dataset AS upstream, above.column_name AS upstream_column,
    below.dataset AS downstream, below.column_name AS downstream_column, above.tag, depth
FROM lakecat_store.closure_block AS reached
JOIN named AS above ON above.graph = reached.graph AND above.node = reached.node
JOIN named AS below ON below.graph = reached.graph AND below.block = reached.block
WHERE lakecat_store.as_of() IS NULL AND (bits >> (below.node % 64)::UBIGINT) & 1 = 1;
