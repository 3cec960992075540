-- A source that is a single file has the empty path. A table's log may name files outside the source, and a
-- source that is not local names a local file as a file:// URL.
CREATE OR REPLACE MACRO lakecat_store.file_uri(source_uri, file_path) AS
CASE
    WHEN file_path = '' THEN source_uri
    WHEN starts_with(file_path, 'file://') THEN file_path[8:]
    WHEN starts_with(file_path, '/') AND NOT contains(source_uri, '://') OR regexp_matches(file_path, '^\w+://')
    THEN file_path
    ELSE rtrim(source_uri, '/') || '/' || file_path
END;
