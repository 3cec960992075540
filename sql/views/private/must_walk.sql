-- Whether the closure of 'tables', 'columns' or 'tags' has to be found by a walk, since stored_closure lacks it.
CREATE OR REPLACE MACRO lakecat_store.must_walk(wanted) AS
lakecat_store.as_of() IS NOT NULL OR wanted NOT IN (SELECT graph FROM lakecat_store.closure_graph WHERE is_stored);
