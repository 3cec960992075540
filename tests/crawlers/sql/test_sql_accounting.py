"""Each table that a statement names is traced or reported. The expected edges are model-labelled."""

import pytest

import lakecat
from lakecat_crawlers.sql import analyse, storable
from lakecat_crawlers.sql.scripts import failures_in, queued_sql

# fmt: off
TRACED = {
    "dynamic table that merges": ("snowflake", "CREATE DYNAMIC TABLE o (k INT) TARGET_LAG = '1 minute' REFRESH USING (MERGE INTO SELF USING i CHANGES() s ON SELF.k = s.k WHEN NOT MATCHED THEN INSERT (k) VALUES (s.k))", "i>o"),
    "backfill": ("snowflake", "CREATE DYNAMIC TABLE o TARGET_LAG = DOWNSTREAM BACKFILL FROM old AS SELECT k FROM i", "i>o old>o"),
    "pipe": ("snowflake", "CREATE PIPE p AUTO_INGEST = TRUE AS COPY INTO t FROM @st/x", "@st/x>t"),
    "stage with a format": ("snowflake", "COPY INTO t FROM (SELECT $1 FROM @st/x (FILE_FORMAT => db.s.f))", "@st/x>t"),
    "pivot statements": ("duckdb", "CREATE TABLE b AS PIVOT a ON x USING sum(y); INSERT INTO d UNPIVOT c ON x, y", "a>b c>d"),
    "stream": ("snowflake", "CREATE STREAM IF NOT EXISTS s ON TABLE t APPEND_ONLY = TRUE; INSERT INTO o SELECT * FROM s", "t>s s>o"),
    "external stage": ("snowflake", "CREATE OR REPLACE STAGE d.st URL = 'gcs://b/raw/' STORAGE_INTEGRATION = i", "gcs://b/raw/>@d.st"),
    "stream on a stage": ("snowflake", "CREATE STREAM s ON STAGE st", "@st>s"),
    "semantic view": ("snowflake", "CREATE SEMANTIC VIEW v TABLES (x AS a PRIMARY KEY (k), b) METRICS (x.n AS count(k)); INSERT INTO o SELECT * FROM SEMANTIC_VIEW(v METRICS x.n)", "a>v b>v v>o"),
    "task": ("snowflake", "CREATE TASK t SCHEDULE = '1 minute' EXECUTE AS USER u AS INSERT INTO o SELECT * FROM s", "s>o"),
    "alert": ("snowflake", "CREATE ALERT a IF (EXISTS (SELECT 1 FROM g)) THEN INSERT INTO o SELECT * FROM s", "s>o"),
    "procedure with rights": ("snowflake", "CREATE PROCEDURE p() RETURNS int LANGUAGE SQL EXECUTE AS CALLER AS $$ BEGIN INSERT INTO b SELECT * FROM a; END $$", "a>b"),
    "result set": ("snowflake", "BEGIN LET r RESULTSET := (INSERT INTO b SELECT * FROM a); END", "a>b"),
    "files between stages": ("snowflake", "COPY FILES INTO @b FROM @a", "@a>@b"),
    "table as an argument": ("trino", "INSERT INTO b SELECT * FROM TABLE(f(input => TABLE(a)))", "a>b"),
    "change history": ("bigquery", "INSERT d.o SELECT * FROM APPENDS(TABLE d.a, NULL, NULL)", "d.a>d.o"),
    "model": ("bigquery", "CREATE MODEL d.m OPTIONS (model_type = 'x') AS SELECT * FROM d.a; EXPORT MODEL d.m OPTIONS (uri = 'gs://b/m')", "d.a>d.m d.m>gs://b/m"),
    "replica": ("bigquery", "CREATE MATERIALIZED VIEW d.b AS REPLICA OF d.a", "d.a>d.b"),
    "load into a temporary table": ("bigquery", "LOAD DATA INTO TEMP TABLE t FROM FILES (uris = ['gs://b/a']); INSERT d.o SELECT * FROM t", "gs://b/a>d.o"),
    "partitions and heirs": ("postgres", "CREATE TABLE c PARTITION OF p FOR VALUES FROM (1) TO (2); ALTER TABLE p ATTACH PARTITION d DEFAULT; CREATE TABLE e () INHERITS (p)", "c>p d>p e>p"),
    "several models": ("postgres", "CREATE TABLE c (x int, LIKE a, LIKE b INCLUDING ALL)", "a>c b>c"),
    "rule": ("postgres", "CREATE RULE r AS ON INSERT TO a DO ALSO INSERT INTO b VALUES (NEW.k)", "a>b"),
    "rule that makes a view": ("postgres", 'CREATE RULE "_RETURN" AS ON SELECT TO v DO INSTEAD SELECT k FROM a', "a>v"),
    "trigger function": ("postgres", "CREATE FUNCTION f() RETURNS trigger AS $$ BEGIN INSERT INTO b VALUES (NEW.k); RETURN NEW; END $$ LANGUAGE plpgsql; CREATE TRIGGER t AFTER INSERT ON a FOR EACH ROW EXECUTE FUNCTION f()", "a>b"),
    "trigger": ("mysql", "CREATE TRIGGER t AFTER INSERT ON a FOR EACH ROW INSERT INTO b (k) VALUES (NEW.k); INSERT INTO d SELECT new.k FROM c AS new", "a>b c>d"),
    "trigger on its own table": ("sqlite", "CREATE TRIGGER t AFTER INSERT ON a BEGIN UPDATE a SET x = 1 WHERE k = new.k; END", ""),
    "trigger's tables": ("tsql", "CREATE TRIGGER t ON a AFTER INSERT AS INSERT INTO b SELECT inserted.k FROM inserted", "a>b"),
    "prepared": ("postgres", "PREPARE p (int) AS INSERT INTO b SELECT * FROM a WHERE k = $1; EXECUTE p(1)", "a>b"),
    "prepared from text": ("mysql", "SET @q = CONCAT('INSERT INTO b SELECT * FROM a WHERE k = ', @k); PREPARE s FROM @q; EXECUTE s", "a>b"),
    "explain that runs": ("postgres", "EXPLAIN (ANALYZE) INSERT INTO b SELECT * FROM a; EXPLAIN INSERT INTO d SELECT * FROM c", "a>b"),
    "text from branches": ("postgres", "DO $$ BEGIN IF x THEN q := 'INSERT INTO b SELECT * FROM a'; ELSE q := 'INSERT INTO b SELECT * FROM c'; END IF; q := q || ' WHERE k = ' || k; EXECUTE q; END $$", "a>b c>b"),
    "sp_executesql": ("tsql", "DECLARE @q nvarchar(max) = N'INSERT INTO b '; SET @q += N'SELECT * FROM a'; EXEC sp_executesql @q", "a>b"),
    "subquery in OFFSET": ("postgres", "INSERT INTO b SELECT * FROM a OFFSET (SELECT 1 FROM c)", "a>b c>b"),
    "copy of a change": ("postgres", "COPY (DELETE FROM a RETURNING *) TO '/x.csv'", "a>/x.csv"),
    "append": ("redshift", "ALTER TABLE b APPEND FROM a", "a>b"),
    "external table that is written": ("redshift", "CREATE EXTERNAL TABLE s.b STORED AS PARQUET LOCATION 's3://b/x' AS SELECT * FROM a", "a>s.b s.b>s3://b/x"),
    "partition's folder": ("hive", "ALTER TABLE b ADD PARTITION (d = 1) LOCATION 's3://b/x'", "s3://b/x>b"),
    "short merge": ("redshift", "MERGE INTO t USING s ON t.k = s.k REMOVE DUPLICATES", "s>t"),
    "output into": ("tsql", "DELETE FROM a OUTPUT deleted.k INTO b (k) WHERE k = 1", "a>b"),
    "output into a variable": ("tsql", "DECLARE @t TABLE (k int); DELETE a OUTPUT deleted.k INTO @t; INSERT b SELECT k FROM @t", "a>b"),
    "output of a merge": ("tsql", "MERGE t USING s ON t.k = s.k WHEN MATCHED THEN UPDATE SET x = s.x OUTPUT $action, inserted.k INTO b (a, k);", "s>t s>b t>b"),
    "sp_rename": ("tsql", "SELECT * INTO t FROM a; EXEC sp_rename 't', 'b'; EXEC sp_rename 'b.x', 'y', 'COLUMN'", "a>b"),
    "history table": ("tsql", "CREATE TABLE a (k int) WITH (SYSTEM_VERSIONING = ON (HISTORY_TABLE = dbo.h))", "a>dbo.h"),
    "change tracking": ("tsql", "INSERT INTO b SELECT * FROM CHANGETABLE(CHANGES a, 0) AS c", "a>b"),
    "clone of": ("tsql", "CREATE TABLE b AS CLONE OF a", "a>b"),
    "synonym": ("oracle", "CREATE PUBLIC SYNONYM s FOR a", "a>s"),
    "link": ("oracle", 'INSERT INTO s.a SELECT * FROM s.a@hq, "S"."B"@hq.example.com', 's.a@hq>s.a s."b@hq.example.com">s.a'),
    "error log": ("oracle", "INSERT INTO b SELECT * FROM a LOG ERRORS INTO e ('x') REJECT LIMIT 9", "a>b a>e b>e"),
    "package": ("oracle", "CREATE PACKAGE BODY p AS PROCEDURE q IS BEGIN FORALL i IN 1..9 INSERT INTO b SELECT * FROM a; END; END; CREATE VIEW v AS SELECT * FROM b", "a>b b>v"),
    "after a package": ("oracle", "CREATE PACKAGE p AS PROCEDURE q; END; CREATE VIEW v AS SELECT * FROM b", "b>v"),
    "delete from two": ("mysql", "DELETE a, b FROM a JOIN b USING (k)", "a>b b>a"),
    "union of tables": ("mysql", "CREATE TABLE m (k int) ENGINE = MERGE UNION = (a, b)", "a>m b>m"),
    "text index": ("sqlite", "CREATE VIRTUAL TABLE f USING fts5(x, content='a')", "a>f"),
    "the shell's import": ("sqlite", ".import --csv a.csv b", "a.csv>b"),
    "table over files": ("databricks", "CREATE TABLE b (path string) USING parquet LOCATION 's3://b/a'", "s3://b/a>b"),
    "change capture": ("databricks", "APPLY CHANGES INTO b FROM STREAM(a) KEYS (k); CREATE FLOW f AS AUTO CDC INTO d FROM STREAM c KEYS (k)", "a>b c>d"),
    "change feed": ("databricks", "INSERT INTO b REPLACE WHERE k IN (SELECT k FROM c) SELECT * FROM table_changes('a', 1)", "a>b c>b"),
    "catalog": ("databricks", "USE CATALOG c; USE SCHEMA s; INSERT INTO b SELECT * FROM a", "c.s.a>c.s.b"),
    "export and import": ("hive", "EXPORT TABLE a TO '/x'; IMPORT TABLE b FROM '/x'", "a>/x /x>b"),
    "view that feeds a table": ("clickhouse", "CREATE MATERIALIZED VIEW v ON CLUSTER c REFRESH EVERY 1 HOUR APPEND TO b AS SELECT * FROM a", "a>b"),
    "engines": ("clickhouse", "CREATE TABLE d (k Int) ENGINE = Distributed(c, db, l); CREATE TABLE f (k Int) ENGINE = S3('https://b/a.csv')", "db.l>d https://b/a.csv>f"),
    "dictionary": ("clickhouse", "CREATE DICTIONARY d (k Int) SOURCE(CLICKHOUSE(TABLE 'a')); INSERT INTO b SELECT dictGet('d', 'x', 1)", "a>d d>b"),
    "exchange": ("clickhouse", "CREATE TABLE n AS SELECT * FROM a; EXCHANGE TABLES n AND b; DROP TABLE n", "a>b"),
    "moved partitions": ("clickhouse", "ALTER TABLE b REPLACE PARTITION 1 FROM a; ALTER TABLE b MOVE PARTITION 1 TO TABLE c", "a>b b>c"),
    "mutation": ("clickhouse", "ALTER TABLE b DELETE WHERE k IN a", "a>b"),
    "into a function": ("clickhouse", "INSERT INTO FUNCTION s3('https://b/a.csv') SELECT * FROM a", "a>https://b/a.csv"),
    "column called language": ("mysql", "CREATE PROCEDURE p() BEGIN INSERT INTO b SELECT language FROM a; END", "a>b"),
    "nested table": ("oracle", "INSERT INTO b SELECT i.* FROM a, TABLE(a.items) i", "a>b"),
    "locking": ("teradata", "LOCKING ROW FOR ACCESS INSERT INTO b SELECT * FROM a", "a>b"),
    "templates as values": ("postgres", "INSERT INTO b SELECT * FROM a WHERE d BETWEEN {{ x }} AND ${y} AND k IN ({{ ids }}) AND s = '{{ s }}'", "a>b"),
    "template as a partition": ("duckdb", "INSERT INTO b FROM read_parquet('s3://b/a/day={{ ds }}/*.parquet')", "s3://b/a>b"),
}
# The edges that are still found, and a part of the message.
REPORTED = {
    **{
        f"{name} in {dialect}": (dialect, f"INSERT INTO b SELECT * FROM a JOIN {name} x USING (k)", "a>b", "only known when it runs")
        for name in ("src_{{ ds }}", "{{ params.src }}", "${db}.src", "s.{t}_v2", "{{ ref('m') }}")
        for dialect in ("postgres", "snowflake", "bigquery", "spark", "tsql", "ansi")
    },
    "quoted template": ("bigquery", "INSERT b SELECT * FROM `{{ p }}.d.a`", "", "only known when it runs"),
    "sqlcmd variable": ("tsql", "INSERT b SELECT * FROM [$(db)].dbo.a", "", "only known when it runs"),
    "psql variable": ("postgres", "INSERT INTO b SELECT * FROM :t", "", "only known when it runs"),
    "templated path": ("duckdb", "INSERT INTO b FROM read_csv('{{ d }}/a.csv')", "", "only known when it runs"),
    "templated columns": ("postgres", "INSERT INTO b SELECT {{ columns }} FROM a", "a>b", "Render its template"),
    "templated clauses": ("postgres", "INSERT INTO b SELECT * FROM a {{ joins }}", "a>b", "Render its template"),
    "templated schema": ("spark", "USE ${db}", "", "only known when it runs"),
    "templated rename": ("postgres", "ALTER TABLE a RENAME TO a_{{ ds }}", "", "only known when it runs"),
    "name in a variable": ("snowflake", "INSERT INTO b SELECT * FROM IDENTIFIER($t)", "", "traced"),
    "function's tables": ("bigquery", "INSERT b SELECT * FROM d.f(1)", "", "A function"),
    "query passed through": ("trino", "INSERT INTO b SELECT * FROM TABLE(pg.system.query(query => 'SELECT 1'))", "", "A function"),
    "another server": ("tsql", "INSERT b SELECT * FROM OPENQUERY(s, 'SELECT * FROM a')", "", "A function"),
    "procedure's rows": ("tsql", "INSERT b EXEC p", "", "only known when it runs"),
    "text in a parameter": ("tsql", "EXEC (@q)", "", "only known when it runs"),
    "name put together": ("postgres", "DO $$ BEGIN EXECUTE format('INSERT INTO b SELECT * FROM %I', t); END $$", "", "only known when it runs"),
    "text from a query": ("postgres", "DO $$ DECLARE q text := 'COMMIT'; BEGIN SELECT x INTO q FROM a; EXECUTE q; END $$", "", "only known when it runs"),
    "another language": ("snowflake", "CREATE PROCEDURE p() RETURNS int LANGUAGE PYTHON AS $$ pass $$", "", "not written in SQL"),
    "trigger made elsewhere": ("postgres", "CREATE FUNCTION f() RETURNS trigger AS $$ BEGIN INSERT INTO b VALUES (NEW.k); END $$ LANGUAGE plpgsql", "", "only known when it runs"),
    "whole schema": ("snowflake", "CREATE SCHEMA b CLONE a", "", "whole schema"),
    "whole database": ("duckdb", "COPY FROM DATABASE a TO b", "", "whole schema"),
    "caller's temporary table": ("tsql", "INSERT b SELECT * FROM #w", "", "made elsewhere"),
    "foreign table": ("postgres", "CREATE FOREIGN TABLE f (k int) SERVER s OPTIONS (table_name 'a')", "", "TABLE_NAME"),
    "unknown kind of object": ("risingwave", "CREATE SINK s INTO b FROM a", "", "What follows INTO"),
    "unknown option": ("snowflake", "CREATE TABLE b SEEDED FROM c AS SELECT * FROM a", "a>b", "What follows FROM"),
    "unknown action": ("postgres", "ALTER TABLE b ABSORB TABLE a", "", "What follows TABLE"),
    "clause that is not followed": ("postgres", "INSERT INTO b SELECT * FROM a RETURNING (SELECT 1 FROM c)", "a>b", "in a clause"),
    "stray backslash": ("postgres", "INSERT INTO b SELECT x \\ FROM a", "", "cannot be parsed"),
}
QUIET = {
    "postgres": """CREATE TABLE t (table_name text DEFAULT 'x', y int GENERATED ALWAYS AS (extract(year FROM d)) STORED, k int REFERENCES p, CHECK (a LIKE b AND a IS DISTINCT FROM c));
        ALTER TABLE t ALTER x TYPE int USING trim(BOTH FROM x)::int; ALTER TABLE ONLY t ADD FOREIGN KEY (k) REFERENCES p (k) ON UPDATE SET NULL; ALTER TABLE p DETACH PARTITION c;
        CREATE POLICY p ON t FOR SELECT TO r USING (true); CREATE PUBLICATION p FOR TABLE t; ALTER PUBLICATION p ADD TABLE u; CREATE STATISTICS s ON a, b FROM t;
        ALTER DEFAULT PRIVILEGES IN SCHEMA s REVOKE SELECT ON TABLES FROM r; REVOKE ALL ON TABLE t FROM r; LOCK TABLE t; COMMENT ON TABLE t IS 'x'; ALTER EXTENSION e ADD TABLE t;
        CREATE TRIGGER g AFTER UPDATE ON t REFERENCING NEW TABLE AS n FOR EACH STATEMENT EXECUTE FUNCTION f(); CALL p(1); COPY t FROM STDIN; COPY t TO STDOUT; DROP TABLE IF EXISTS t_{{ ds }};
        SELECT * FROM t x, generate_series(1, 2), jsonb_each('{}'), f(x.k) FOR UPDATE OF x; SELECT 1 \\gset
        CREATE FUNCTION f() RETURNS TABLE (k int) AS 'lib', 'f' LANGUAGE C; DO $$ BEGIN EXECUTE 'ANALYZE ' || t; END $$""",
    "snowflake": """USE ROLE r; USE WAREHOUSE w; CREATE DATABASE d FROM SHARE a.s; CREATE STAGE s; ALTER TASK t RESUME; EXECUTE TASK t; ALTER PIPE p REFRESH; ALTER STREAM s SET COMMENT = 'x';
        CREATE FUNCTION f(x float) RETURNS float LANGUAGE JAVASCRIPT AS 'return X'; SELECT * FROM TABLE(GENERATOR(ROWCOUNT => 1)), TABLE(FLATTEN(input => [1])); ALTER TABLE t ADD SEARCH OPTIMIZATION; SHOW COLUMNS IN TABLE t""",
    "mysql": "SELECT x INTO @v FROM t FORCE INDEX (i); SELECT x FROM t INTO @v; ALTER TABLE t REORGANIZE PARTITION p INTO (PARTITION q VALUES LESS THAN (1)); LOCK TABLES t WRITE; CREATE TABLE t (k int) ENGINE=InnoDB; RENAME USER a TO b",
    "tsql": "DECLARE @t TABLE (k int); INSERT @t VALUES (1); UPDATE x SET k = 1 OUTPUT inserted.k FROM t x WITH (INDEX(i)); CREATE TYPE y AS TABLE (k int); CREATE LOGIN l FROM WINDOWS; EXEC dbo.p 1; UPDATE STATISTICS t; ALTER TABLE t SET (SYSTEM_VERSIONING = OFF)",
    "spark": "CREATE TABLE t (k int) CLUSTERED BY (k) INTO 4 BUCKETS; SELECT /*+ BROADCAST(x) */ * FROM t x, range(3); CACHE TABLE t; MSCK REPAIR TABLE t; CREATE FUNCTION f AS 'a.B' USING JAR 'x.jar'",
    "oracle": "CREATE MATERIALIZED VIEW LOG ON t WITH ROWID; SELECT k INTO v FROM t; ALTER TABLE t MERGE PARTITIONS a, b INTO PARTITION c; ALTER TABLE t ENABLE TABLE LOCK; UPDATE t SET k = 1 RETURNING k INTO :v",
    "trino": "SELECT * FROM TABLE(sequence(1, 2))",
    "duckdb": "SELECT {'a': 1}, MAP {{'a': 1}: 2} FROM duckdb_tables(), read_csv('a/{x,y}.csv')",
}
# fmt: on


def edges(sql, dialect):
    flows = analyse(sql, dialect, lambda table: None).flows
    return {f"{table}>{flow.target}".lower() for flow in flows if flow.target for table in flow.reads}


@pytest.mark.parametrize(("dialect", "sql", "expected"), TRACED.values(), ids=TRACED)
def test_traced(dialect, sql, expected):
    assert (edges(sql, dialect), failures_in(sql, dialect)) == (set(expected.split()), ())
    assert edges(storable(sql, dialect, keep_literals=True), dialect) == set(expected.split())


@pytest.mark.parametrize(("dialect", "sql", "expected", "message"), REPORTED.values(), ids=REPORTED)
def test_reported(dialect, sql, expected, message):
    (problem,) = lakecat.sql_lineage(f"COMMIT;\n{sql}", dialect).problems
    assert (edges(sql, dialect), problem.line) == (set(expected.split()), 2)
    assert message in problem.message
    assert failures_in(queued_sql(sql, dialect), dialect)


@pytest.mark.parametrize("dialect", QUIET)
def test_statements_that_lose_nothing_are_no_problem(dialect):
    assert failures_in(QUIET[dialect], dialect) == ()


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        ("tsql", "UPDATE t SET x = 1 OUTPUT deleted.x, s.y INTO b (p, q) FROM t, s", {"t.x>b.p", "s.y>b.q"}),
        ("oracle", "INSERT INTO b (p) SELECT a.x FROM a@hq", {"a@hq.x>b.p"}),
        ("mysql", "CREATE TRIGGER t AFTER INSERT ON a FOR EACH ROW INSERT INTO b (p) VALUES (NEW.x)", {"a.x>b.p"}),
    ],
)
def test_columns_reach_the_further_table(dialect, sql, expected):
    columns = lakecat.sql_lineage(sql, dialect).columns
    assert {"{}.{}>{}.{}".format(*edge).lower() for edge in columns if edge.kind == "direct"} == expected


def test_a_text_that_is_executed_very_often_takes_bounded_work():
    text = "COMMIT /*" + "x" * 90_000 + "*/"
    problems = failures_in(f"DO $$ BEGIN q := '{text}'; {'EXECUTE q; ' * 5000} END $$", "postgres")
    assert [problem.message for problem in problems] == ["This statement runs SQL that is only known when it runs."]
