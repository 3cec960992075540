-- Grain: one row per place in which a dataset can have a word, the best first.
-- The start of a word counts for at least 0.6, so that any match in a name beats any in a column, and so on down.
CREATE OR REPLACE VIEW lakecat_store.search_place AS
SELECT
    unnest([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17])::TINYINT AS place,
    unnest([
        'name', 'alias', 'title', 'path', 'term', 'tag', 'keyword', 'file', 'column', 'column term', 'column tag', 'owner',
        'domain', 'description', 'column description', 'license', 'attribution'
    ]) AS label,
    unnest([1, 0.8, 0.75, 0.7, 0.6, 0.55, 0.5, 0.4, 0.36, 0.33, 0.3, 0.25, 0.22, 0.18, 0.12, 0.1, 0.1])::DOUBLE AS weight;
