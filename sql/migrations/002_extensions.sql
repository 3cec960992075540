-- Private views that have been renamed.
DROP VIEW IF EXISTS lakecat_store.sighting;
DROP VIEW IF EXISTS lakecat_store.last_look;
DROP VIEW IF EXISTS lakecat_store.port;
DROP VIEW IF EXISTS lakecat_store.voice;

-- The kind of a commit is its command's first word. The one commit of a role's copy also has the role, and the last
-- commit of the catalog that the copy was made from.
ALTER TABLE lakecat_store.commit_log ADD COLUMN kind VARCHAR;
ALTER TABLE lakecat_store.commit_log ADD COLUMN role VARCHAR;
ALTER TABLE lakecat_store.commit_log ADD COLUMN based_on UUID;
UPDATE lakecat_store.commit_log SET kind = split_part(command, ' ', 1);
UPDATE lakecat_store.commit_log
SET
    role = replace(regexp_extract(command, '(?s)^publish --role ''?(.*?)''? --as-of \S+$', 1), '''"''"''', ''''),
    based_on = command[-36:]::UUID
WHERE regexp_full_match(command, '(?s)publish --role .* --as-of [0-9a-f-]{36}');

-- What a job's connector declares of it. lineage_from is 'runs', 'sql', 'manifest' or 'claims'.
ALTER TABLE lakecat_store.job ADD COLUMN lineage_from VARCHAR;
ALTER TABLE lakecat_store.job ADD COLUMN is_listed BOOLEAN;
UPDATE lakecat_store.job
SET
    lineage_from = CASE
        WHEN origin IN ('openlineage', 'python') THEN 'runs'
        WHEN origin IN ('view', 'sql', 'query_log') THEN 'sql'
        WHEN origin = 'dbt' THEN 'manifest'
        ELSE 'claims'
    END,
    is_listed = origin NOT IN ('view', 'query_log');

-- The schemas with which each script was parsed, as a JSON object. Format 1 kept that among the crawlers' state.
CREATE TABLE lakecat_store.script_trace (script_id BIGINT NOT NULL, trace VARCHAR NOT NULL USING COMPRESSION zstd);
INSERT INTO lakecat_store.script_trace
SELECT subject_id, json_object('used', memo -> 0, 'made', memo -> 1, 'failures', memo -> 2)::VARCHAR
FROM (
    FROM lakecat_store.memo
    WHERE starts_with(memo, '[[')
        AND subject_id NOT IN (
            SELECT dataset_id FROM lakecat_store.dataset UNION SELECT source_id FROM lakecat_store.source
        )
);
DELETE FROM lakecat_store.memo WHERE subject_id IN (SELECT script_id FROM lakecat_store.script_trace);

-- Column edges have a new kind, 'counted'. An empty trace makes the next write parse that script, and the metrics, again.
-- The one that is added is for a catalog that has no scripts, whose names must be resolved again too.
UPDATE lakecat_store.script_trace SET trace = '';
INSERT INTO lakecat_store.script_trace SELECT 0, '' WHERE EXISTS (FROM lakecat_store.reference);

-- The last change to a merge scope, where a trim has erased the rows that showed it. The scope is kept as its MD5.
CREATE TABLE lakecat_store.trimmed_change (
    scope_digest VARCHAR NOT NULL, commit_id UUID NOT NULL, recorded_at TIMESTAMPTZ NOT NULL
);

-- What a run did to an output beyond writing rows: create, merge, alter, truncate or drop.
ALTER TABLE lakecat_store.run_port ADD COLUMN change VARCHAR;
UPDATE lakecat_store.run_port SET change = 'merge'
WHERE is_output AND job_id IN (SELECT job_id FROM lakecat_store.job WHERE origin = 'dbt' AND name ^@ 'snapshot.');

-- The tables that are catalogued as a part of another, such as PostgreSQL's partitions. path is within the source.
CREATE TABLE lakecat_store.child_table (
    dataset_id BIGINT NOT NULL, path VARCHAR NOT NULL, valid_from TIMESTAMPTZ NOT NULL, valid_to TIMESTAMPTZ
);

-- The formats to which a source is limited; NULL for all. One from format 1 keeps those that it had, so that an upgrade
-- brings no flood of new datasets, alerts and access.
ALTER TABLE lakecat_store.source ADD COLUMN formats VARCHAR[];
UPDATE lakecat_store.source
SET formats = ['delta', 'duckdb', 'flatgeobuf', 'geojson', 'geopackage', 'hudi', 'iceberg', 'parquet', 'shapefile', 'sqlite']
WHERE kind = 'lake';

-- dialect is a JSON object. is_secondary is what the dataset's format declares, and is true or else NULL.
ALTER TABLE lakecat_store.dataset ADD COLUMN dialect VARCHAR;
ALTER TABLE lakecat_store.dataset ADD COLUMN is_secondary BOOLEAN;

-- Search has new places for words, such as the names of a dataset's files. The next write indexes the entries that are outdated.
UPDATE lakecat_store.search_posting SET place = place + CASE WHEN place >= 6 THEN 3 ELSE 1 END WHERE place >= 3;
ALTER TABLE lakecat_store.search_entry ADD COLUMN is_outdated BOOLEAN;
UPDATE lakecat_store.search_entry SET is_outdated = true WHERE file_count > 1;

-- The small boxes that together hold the data of a file, or of a table if path is NULL. None crosses the antimeridian.
-- version is that of the file when they were found. has_cover is true or else NULL.
CREATE TABLE lakecat_store.cover (
    dataset_id BIGINT NOT NULL, path VARCHAR, column_name VARCHAR NOT NULL, version BIGINT,
    west DOUBLE NOT NULL, south DOUBLE NOT NULL, east DOUBLE NOT NULL, north DOUBLE NOT NULL
);
ALTER TABLE lakecat_store.box ADD COLUMN has_cover BOOLEAN;

-- When a file's data is from: by one of its columns, or by its metadata if column_name is NULL.
CREATE TABLE lakecat_store.file_time (
    dataset_id BIGINT NOT NULL, path VARCHAR NOT NULL USING COMPRESSION zstd, column_name VARCHAR,
    first_time TIMESTAMPTZ NOT NULL, last_time TIMESTAMPTZ NOT NULL
);

-- When a dataset's data is from, apart from its columns. basis is 'metadata', 'name' or 'partitions', which has their key.
CREATE TABLE lakecat_store.time_span (
    dataset_id BIGINT NOT NULL, basis VARCHAR NOT NULL, column_name VARCHAR, first_time TIMESTAMPTZ, last_time TIMESTAMPTZ
);

-- The folder in which a metastore says that a table's files are, and the one in which a DuckLake keeps all its tables.
ALTER TABLE lakecat_store.dataset ADD COLUMN location VARCHAR;
ALTER TABLE lakecat_store.dataset ADD COLUMN data_folder VARCHAR;

-- A lake's dataset that is the files of a metastore's table, and is shown as that table. primary_id is NULL for what a
-- DuckLake has left of a table that is not catalogued. is_whole is false if the lake split the table's files up.
CREATE TABLE lakecat_store.sibling (
    dataset_id BIGINT NOT NULL,
    primary_id BIGINT,
    is_whole BOOLEAN NOT NULL,
    valid_from TIMESTAMPTZ NOT NULL,
    valid_to TIMESTAMPTZ
);

-- systems has every CRS of a mixed column and the horizontal part of each, unless that is just crs. encoding is how plain
-- columns hold shapes: xy, wkt, wkb or h3. is_overridden is true if a person has declared crs. Each is otherwise NULL.
ALTER TABLE lakecat_store.extent ADD COLUMN systems VARCHAR[];
ALTER TABLE lakecat_store.extent ADD COLUMN outliers BIGINT;
ALTER TABLE lakecat_store.extent ADD COLUMN strays_at_origin BIGINT;
ALTER TABLE lakecat_store.extent ADD COLUMN encoding VARCHAR;
ALTER TABLE lakecat_store.extent ADD COLUMN is_overridden BOOLEAN;

-- A dataset whose extents and boxes are not just its crawler's. declared is what they follow, and state has the crawler's
-- own and what was measured from the rows, both as JSON. seconds_tried is NULL unless there is more to read.
CREATE TABLE lakecat_store.placement (
    dataset_id BIGINT NOT NULL, declared VARCHAR, seconds_tried DOUBLE, state VARCHAR NOT NULL USING COMPRESSION zstd
);

-- The likeliest mistake in a geometry column's CRS. rule is the finding that reports it.
CREATE TABLE lakecat_store.crs_doubt (
    dataset_id BIGINT NOT NULL, column_name VARCHAR NOT NULL, rule VARCHAR NOT NULL, message VARCHAR NOT NULL,
    valid_from TIMESTAMPTZ NOT NULL, valid_to TIMESTAMPTZ
);

-- The file or folder of a reporter that is not named after it, such as a workbook.
ALTER TABLE lakecat_store.claim ADD COLUMN location VARCHAR;
ALTER TABLE lakecat_store.claim ALTER COLUMN said_at DROP NOT NULL;

-- fingerprint is a digest of what a claim was made from. scripts_uri is the file of scripts that only the catalog parses.
ALTER TABLE lakecat_store.claim ADD COLUMN fingerprint VARCHAR;
ALTER TABLE lakecat_store.claim ADD COLUMN scripts_uri VARCHAR;

-- The code that a pipeline makes a dataset with, as it was written.
CREATE TABLE lakecat_store.reported_definition (
    reporter VARCHAR NOT NULL, ref BIGINT NOT NULL, definition VARCHAR NOT NULL USING COMPRESSION zstd,
    valid_from TIMESTAMPTZ NOT NULL, valid_to TIMESTAMPTZ
);

-- A metric that a pipeline defines on the dataset ref. body is a JSON object, like that of a declared one.
CREATE TABLE lakecat_store.reported_metric (
    reporter VARCHAR NOT NULL, name VARCHAR NOT NULL, ref BIGINT NOT NULL, body VARCHAR NOT NULL,
    valid_from TIMESTAMPTZ NOT NULL, valid_to TIMESTAMPTZ
);
-- It is true or else NULL.
ALTER TABLE lakecat_store.metric_state ADD COLUMN is_reported BOOLEAN;

-- When a finding was last sent, and how often it has been. Both are NULL in format 1.
ALTER TABLE lakecat_store.delivery ADD COLUMN sent_at TIMESTAMPTZ;
ALTER TABLE lakecat_store.delivery ADD COLUMN times_sent INTEGER;

-- A note on a dataset or on a finding. With is_taking, its author takes that finding on, and need give no text.
CREATE TABLE lakecat_store.note (
    note_id VARCHAR NOT NULL, dataset_id BIGINT, column_name VARCHAR, finding_id VARCHAR, rule VARCHAR,
    author VARCHAR NOT NULL, text VARCHAR, is_taking BOOLEAN NOT NULL, written_at TIMESTAMPTZ NOT NULL,
    valid_from TIMESTAMPTZ NOT NULL, valid_to TIMESTAMPTZ
);

-- An edit or a request for access, and its answer. changes is a JSON list of objects with attribute, old and new.
CREATE TABLE lakecat_store.edit_proposal (
    proposal_id VARCHAR NOT NULL, kind VARCHAR NOT NULL, dataset_id BIGINT, column_name VARCHAR, term VARCHAR,
    changes VARCHAR NOT NULL, until DATE, reason VARCHAR, author VARCHAR NOT NULL, proposed_at TIMESTAMPTZ NOT NULL,
    status VARCHAR NOT NULL, decided_by VARCHAR, decided_at TIMESTAMPTZ, answer VARCHAR,
    valid_from TIMESTAMPTZ NOT NULL, valid_to TIMESTAMPTZ
);

-- The columns that have NULLs, with their number, or NULL where that is unknown. The map is NULL if no count is known.
ALTER TABLE lakecat_store.measure ADD COLUMN null_counts MAP(VARCHAR, BIGINT);

-- A dataset's latest load or size, or a column's share of NULLs, if it is far from the usual one. measure is 'load',
-- 'size' or 'nulls'. A load with settles_at may still be coming in, and is judged by the first crawl after that time.
CREATE TABLE lakecat_store.anomaly (
    dataset_id BIGINT NOT NULL, column_name VARCHAR, measure VARCHAR NOT NULL, occurred_at TIMESTAMPTZ NOT NULL,
    found DOUBLE NOT NULL, usual DOUBLE NOT NULL, settles_at TIMESTAMPTZ,
    valid_from TIMESTAMPTZ NOT NULL, valid_to TIMESTAMPTZ
);

-- Whether all of a column's text was searched for personal data. NULL if it has no text. Format 1 took only samples.
ALTER TABLE lakecat_store.profile ADD COLUMN is_searched BOOLEAN;
UPDATE lakecat_store.profile SET is_searched = false
WHERE (dataset_id, column_name) IN (
    SELECT (dataset_id, column_name) FROM lakecat_store.field
    WHERE regexp_matches(coalesce(data_type, 'VARCHAR'), 'VARCHAR|JSON|VARIANT|ENUM')
);

-- What the last `entity match` found in one dataset. written_as is that dataset's name in the file of matches.
CREATE TABLE lakecat_store.entity_match (
    entity VARCHAR NOT NULL, matches_ref BIGINT NOT NULL, dataset_id BIGINT NOT NULL, written_as VARCHAR NOT NULL,
    key_columns VARCHAR[] NOT NULL, compared_columns VARCHAR[] NOT NULL, record_count BIGINT NOT NULL,
    master_count BIGINT NOT NULL, linked_count BIGINT NOT NULL, probable_count BIGINT NOT NULL,
    rows_without_key BIGINT NOT NULL, matched_at TIMESTAMPTZ NOT NULL,
    valid_from TIMESTAMPTZ NOT NULL, valid_to TIMESTAMPTZ
);

-- The hash chain, as store/chain.py explains it. parents has the hashes of the seals before this one, and caused_by the
-- merge, trim or purge that rewrote the commit.
CREATE TABLE lakecat_store.seal (
    hash VARCHAR NOT NULL, parents VARCHAR[] NOT NULL, commit_id UUID NOT NULL, committed_at TIMESTAMPTZ NOT NULL,
    digest VARCHAR NOT NULL, reason VARCHAR NOT NULL, caused_by UUID
);

-- The head of the hash chain when a run read its inputs.
ALTER TABLE lakecat_store.run_event ADD COLUMN catalog_head VARCHAR;

-- How far a channel has been sent the changes: up to the event event_key of commit_id. history is a digest of the ids of
-- all commits up to that one, and destination one of the channel's address. sender is NULL unless that is a local file.
CREATE TABLE lakecat_store.stream_position (
    channel VARCHAR NOT NULL, destination VARCHAR NOT NULL, sender VARCHAR, since VARCHAR,
    commit_id UUID NOT NULL, history VARCHAR NOT NULL, event_key VARCHAR NOT NULL, recorded_at TIMESTAMPTZ NOT NULL
);

-- The present closures of the graphs 'tables', 'columns' and 'tags', as lineage/closure.py explains them. A graph that was
-- too large has is_stored false, and no other rows.
CREATE TABLE lakecat_store.closure_graph (graph VARCHAR NOT NULL, edge_count BIGINT NOT NULL, is_stored BOOLEAN NOT NULL);
CREATE TABLE lakecat_store.closure_node (
    graph VARCHAR NOT NULL, node INTEGER NOT NULL, block INTEGER NOT NULL, component BIGINT NOT NULL,
    dataset_id BIGINT NOT NULL, column_name VARCHAR, tag VARCHAR
);
CREATE TABLE lakecat_store.closure_block (
    graph VARCHAR NOT NULL, node INTEGER NOT NULL, depth INTEGER NOT NULL, block INTEGER NOT NULL, bits UBIGINT NOT NULL
);
