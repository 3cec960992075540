-- The words that someone chose for a file's name: without its extensions, numbers and ids. Empty if a writer named it.
CREATE OR REPLACE MACRO lakecat_store.file_series(path) AS
CASE WHEN NOT regexp_matches(parse_filename(path, 'forward_slash'), '^(part|data|file|run|chunk)[-_.]?(\d|[0-9a-f]{8}|\.)') THEN
    trim(regexp_replace(
        parse_filename(path, 'forward_slash'),
        '(\.\pL\w{1,9}){1,2}$|[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}|[a-f]*\d[0-9a-f]{7,}|\d+|[-_. ]+', ' ', 'g'
    ))
ELSE '' END;
