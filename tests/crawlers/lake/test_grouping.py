import shutil

import pyarrow as pa
import pytest

import lakecat
from helpers import Lake, file_counts, folder_for, parquet_bytes, rows, run, table, value, values

A, B, C = "id amount status", "id name email city", "sensor reading unit"
PLACES, BUILDINGS, PARTS = (
    "id geometry names categories",
    "id geometry height floors roof",
    "id geometry height floors roof parent",
)
UUID = "3f2b8c1e-9d4a-4e6b-8a7c-1b2c3d4e5f60"

# Files and their columns; then the datasets, below the source, with their numbers of files.
LAYOUTS = {
    "hive partitions": ({"t/day=1/p.parquet": A, "t/day=2/p.parquet": A}, {"t": 2}),
    "date folders": ({"t/2025/01/31/a.parquet": A, "t/2025/02/01/b.parquet": A}, {"t": 2}),
    "iso date folders": ({"t/2025-01-31/t.parquet": A, "t/2025-02-01/t.parquet": A}, {"t": 2}),
    "numbered folders": ({"t/0/part-0.parquet": A, "t/17/part-0.parquet": A}, {"t": 2}),
    "one partition": ({"t/day=1/trips.parquet": A}, {"t": 1}),
    "partitions that evolved": ({"t/day=1/p.parquet": "id a", "t/day=2/q.parquet": "id b"}, {"t": 2}),
    "a category with one more column": ({"t/c=at/part-0.parquet": A, "t/c=de/part-0.parquet": f"{A} x"}, {"t": 2}),
    "a version is no partition": (
        {"t/1.0.0/part-0.parquet": A, "t/1.1.0/part-0.parquet": A},
        {"t/1.0.0": 1, "t/1.1.0": 1},
    ),
    "random folders below a partition": ({f"t/day=1/{UUID}/part-0.parquet": A, "t/day=2/part-0.parquet": A}, {"t": 2}),
    "overture": (
        {
            "o/theme=places/type=place/part-0.parquet": PLACES,
            "o/theme=places/type=place/part-1.parquet": PLACES,
            "o/theme=buildings/type=building/part-0.parquet": BUILDINGS,
            "o/theme=buildings/type=building_part/part-0.parquet": PARTS,
        },
        {
            "o/theme=places/type=place": 2,
            "o/theme=buildings/type=building": 1,
            "o/theme=buildings/type=building_part": 1,
        },
    ),
    "tables as partitions keep their own": (
        {
            f"x/table={name}/region={region}/part-0.parquet": columns
            for name, columns in (("a", A), ("b", B))
            for region in ("eu", "us")
        },
        {"x/table=a": 2, "x/table=b": 2},
    ),
    "tables below dates": (
        {
            f"x/day={day}/table={name}/part-0.parquet": columns
            for name, columns in (("a", A), ("b", B))
            for day in (1, 2)
        },
        {"x/table=a": 2, "x/table=b": 2},
    ),
    "one stray partition": (
        {"t/c=at/part-0.parquet": A, "t/c=de/part-0.parquet": A, "t/c=junk/part-0.parquet": C},
        {"t": 2, "t/c=junk": 1},
    ),
    "unrelated days": ({"t/day=1/part-0.parquet": A, "t/day=2/part-0.parquet": C}, {"t/day=1": 1, "t/day=2": 1}),
    "nightly dumps of folders": (
        {
            f"x/2025-01-0{day}/{name}/part-0.parquet": columns
            for name, columns in (("a", A), ("b", B))
            for day in (1, 2)
        },
        {"x/a": 2, "x/b": 2},
    ),
    "nightly dumps of files": (
        {
            f"x/2025-01-0{day}/{name}.parquet": columns
            for name, columns in (("orders", A), ("users", B))
            for day in (1, 2)
        },
        {"x/orders": 2, "x/users": 2},
    ),
    "a lookup table beside partitions": (
        {"t/day=1/part-0.parquet": A, "t/day=2/part-0.parquet": A, "t/zones.parquet": B},
        {"t": 2, "t/zones": 1},
    ),
    "parts": ({"t/part-0001.parquet": A, "t/part-0002.parquet": A}, {"t": 2}),
    "parts with different schemas": ({"t/part-0001.parquet": A, "t/part-0002.parquet": C}, {"t": 2}),
    "one schema": ({"t/france.parquet": A, "t/spain.parquet": A}, {"t": 2}),
    "one schema in another order": ({"t/france.parquet": "a b", "t/spain.parquet": "b a"}, {"t": 2}),
    "two tables": (
        {"r/orders.parquet": "id amount", "r/customers.parquet": "id name"},
        {"r/orders": 1, "r/customers": 1},
    ),
    "a table and a wider one": (
        {"r/orders.parquet": A, "r/enriched.parquet": f"{A} x"},
        {"r/orders": 1, "r/enriched": 1},
    ),
    "twins among others": (
        {"r/orders.parquet": A, "r/returns.parquet": A, "r/users.parquet": B},
        {"r/orders": 1, "r/returns": 1, "r/users": 1},
    ),
    "taxis": (
        {"t/yellow_2025-01.parquet": A, "t/yellow_2025-02.parquet": A, "t/green_2025-01.parquet": f"{A} fee"},
        {"t/yellow": 2, "t/green": 1},
    ),
    "taxis with one schema": ({"t/yellow_2025-01.parquet": A, "t/green_2025-01.parquet": A}, {"t": 2}),
    "a series that evolved": ({"t/yellow_2025-01.parquet": A, "t/yellow_2025-02.parquet": f"{A} fee"}, {"t": 2}),
    "a year in a lone name": ({"r/census_2020.parquet": A, "r/users.parquet": B}, {"r/census_2020": 1, "r/users": 1}),
    "numbered tables": ({"r/table_1.parquet": A, "r/table_2.parquet": C}, {"r/table_1": 1, "r/table_2": 1}),
    "series of parts": (
        {
            "r/orders_part_1.parquet": A,
            "r/orders_part_2.parquet": A,
            "r/users_part_1.parquet": B,
            "r/users_part_2.parquet": B,
        },
        {"r/orders": 2, "r/users": 2},
    ),
    "a table called part": ({"tpch/part.parquet": A, "tpch/nation.parquet": B}, {"tpch/part": 1, "tpch/nation": 1}),
    "a table called data": ({"r/data.parquet": A, "r/users.parquet": B}, {"r/data": 1, "r/users": 1}),
    "a folder named like a file": ({"x.parquet/part-0.parquet": A, "x.parquet/part-1.parquet": A}, {"x": 2}),
    "that folder, partitioned": ({"x.parquet/day=1/part-0.parquet": A}, {"x": 1}),
    "a lone file": ({"raw/orders.parquet": A}, {"raw/orders": 1}),
    "a lone compressed file": ({"raw/orders.snappy.parquet": A}, {"raw/orders": 1}),
    "a file and a folder of one name": (
        {"orders.parquet": A, "orders/part-0.parquet": B},
        {"orders.parquet": 1, "orders": 1},
    ),
    "two files of one name": ({"r/a.parquet": A, "r/a.pq": C}, {"r/a.parquet": 1, "r/a.pq": 1}),
    "two folders of one name": ({"x/part-0.parquet": A, "x.parquet/part-0.parquet": B}, {"x": 1, "x.parquet": 1}),
    "a dataset inside another": ({"t/part-0.parquet": A, "t/old/part-0.parquet": A}, {"t": 1, "t/old": 1}),
    "numbered folders with names": ({"t_01/part-0.parquet": A, "t_02/part-0.parquet": A}, {"t_01": 1, "t_02": 1}),
    "other extensions": (
        {"t/a.parq": A, "t/b.pq": A, "t/c.geoparquet": A, "t/D.PARQUET": A, "t/e.parquet.gzip": A},
        {"t": 5},
    ),
    "no extension": ({"t/000000_0": A, "t/000001_0": A, "t/part-2.c000": A}, {"t": 3}),
    "a partition key with an underscore": ({"t/_day=1/part-0.parquet": A}, {"t": 1}),
}
WRITER_NAMES = [
    "part-0",
    "part.0",
    "data",
    "data_0",
    "00000000",
    "0000_part_00",
    "2025-01-31",
    "train-00000-of-00001",
    "run-1700000000-part-r-00000",
    "20250131_101500_00042_x7k2p_" + UUID,
    f"part-00000-{UUID}-c000.snappy",
    f"stream-1-2025-01-31-10-00-00-{UUID}",
    UUID,
    UUID.replace("-", "") + "-0",
]
# The files of a first crawl, those that are added before a second, and the datasets after it.
ADDITIONS = {
    "a second part": ({"t/part-0.parquet": A}, {"t/part-1.parquet": A}, {"t": 2}),
    "a part with a new schema": ({"t/part-0.parquet": A}, {"t/part-1.parquet": C}, {"t": 2}),
    "a day with a new schema": ({"t/day=1/t.parquet": A}, {"t/day=2/t.parquet": C}, {"t": 2}),
    "a category with a changed schema": (
        {"t/c=at/part-0.parquet": A},
        {"t/c=de/part-0.parquet": "id amount x"},
        {"t": 2},
    ),
    "a country with a changed schema": (
        {"t/france.parquet": A, "t/spain.parquet": A},
        {"t/italy.parquet": "id amount x"},
        {"t": 3},
    ),
    "a second month": ({"t/yellow_2025-01.parquet": A}, {"t/yellow_2025-02.parquet": A}, {"t/yellow_2025-01": 2}),
    "a second file of a lone one": ({"r/orders.parquet": A}, {"r/orders_2.parquet": A}, {"r/orders": 2}),
    "a twin of a lone file": ({"r/orders.parquet": A}, {"r/returns.parquet": A}, {"r/orders": 1, "r/returns": 1}),
    "a second table": ({"r/orders.parquet": A}, {"r/users.parquet": B}, {"r/orders": 1, "r/users": 1}),
    "a stranger among parts": ({"t/part-0.parquet": A}, {"t/zones.parquet": B}, {"t": 1, "t/zones": 1}),
    "a rewritten file": ({"t/france.parquet": A, "t/spain.parquet": A}, {"t/spain.parquet": C}, {"t": 2}),
    "green takes yellow's schema": (
        {"t/yellow_2025-01.parquet": A, "t/yellow_2025-02.parquet": A, "t/green_2025-01.parquet": B},
        {"t/green_2025-02.parquet": A},
        {"t/yellow": 2, "t/green": 2},
    ),
    "another theme": (
        {"o/theme=a/type=x/part-0.parquet": A, "o/theme=b/type=y/part-0.parquet": B},
        {"o/theme=c/type=z/part-0.parquet": C, "o/theme=a/type=x/part-1.parquet": C},
        {"o/theme=a/type=x": 2, "o/theme=b/type=y": 1, "o/theme=c/type=z": 1},
    ),
    "a folder with a known file's name": (
        {"orders.parquet": A, "u.parquet": B},
        {"orders/part-0.parquet": B},
        {"orders": 1, "u": 1, "orders~2": 1},
    ),
}
RULES = {
    "dataset on a folder": ({"dataset": "r"}, {"r": 4, "s": 2}),
    "dataset on files": ({"dataset": "r/*s.parquet"}, {"r": 2, "r/sub": 2, "s": 2}),
    "dataset by its full name": ({"dataset": "lake/r"}, {"r": 4, "s": 2}),
    "dataset by its path": ({"dataset": "./lake/r/"}, {"r": 4, "s": 2}),
    "split on a folder": (
        {"split": "r/sub"},
        {"r/orders": 1, "r/users": 1, "r/sub/france": 1, "r/sub/spain": 1, "s": 2},
    ),
    "split on files": (
        {"split": "r/sub/*"},
        {"r/orders": 1, "r/users": 1, "r/sub/france": 1, "r/sub/spain": 1, "s": 2},
    ),
    "split on partitions": ({"split": "s/c=*"}, {"r/orders": 1, "r/users": 1, "r/sub": 2, "s/c=at": 1, "s/c=de": 1}),
    "split above partitions": ({"split": "s"}, {"r/orders": 1, "r/users": 1, "r/sub": 2, "s/c=at": 1, "s/c=de": 1}),
    "split inside a dataset": ({"dataset": "r", "split": "users.parquet"}, {"r": 3, "r/users": 1, "s": 2}),
    "exclude at any depth": ({"exclude": ["sub", "user?.*"]}, {"r/orders": 1, "s": 2}),
    "exclude with two stars": ({"exclude": ["**/c=[d]e/**", "r/**"]}, {"s": 1}),
}
RULED_FILES = {"r/orders.parquet": A, "r/users.parquet": B, "r/sub/france.parquet": C, "r/sub/spain.parquet": C}
RULED_FILES |= {"s/c=at/part-0.parquet": A, "s/c=de/part-0.parquet": A}


def write_all(lake, files, folder="."):
    for path, columns in files.items():
        lake.write(f"{folder}/{path}", columns)


def in_lake(datasets):
    return {f"lake/{path}": count for path, count in datasets.items()}


def counts_of(catalog, case):
    prefix = f"lake/{folder_for(case)}"
    return {name.removeprefix(f"{prefix}/"): n for name, n in file_counts(catalog).items() if name.startswith(prefix)}


@pytest.fixture(scope="module")
def layouts(tmp_path_factory):
    """One crawl of all LAYOUTS, each in a folder of its own."""
    lake = Lake(tmp_path_factory.mktemp("layouts") / "lake")
    for case, (files, _) in LAYOUTS.items():
        write_all(lake, files, folder_for(case))
    catalog = lakecat.open(lake.root.with_name("catalog.duckdb"))
    catalog.crawl(lake)
    assert len(file_counts(catalog)) == sum(len(expected) for _, expected in LAYOUTS.values())
    return catalog


@pytest.mark.parametrize("case", LAYOUTS)
def test_layout(layouts, case):
    _, expected = LAYOUTS[case]
    assert counts_of(layouts, case) == expected
    query = "SELECT count(DISTINCT uri) FROM datasets WHERE grouping_reason != '' AND name ^@ ?"
    assert value(layouts, query, f"lake/{folder_for(case)}") == len(expected)


@pytest.mark.parametrize("case", ["a file and a folder of one name", "two folders of one name", "date folders"])
def test_a_layout_at_the_top_of_a_source(catalog, lake, case):
    files, expected = LAYOUTS[case]
    write_all(lake, files)
    catalog.crawl(lake)
    assert file_counts(catalog) == in_lake(expected)


def test_a_writers_only_file_takes_the_folders_name(catalog, lake):
    for number, name in enumerate(WRITER_NAMES):
        lake.write(f"t{number}/{name}.parquet")
    catalog.crawl(lake)
    assert set(file_counts(catalog)) == {f"lake/t{number}" for number in range(len(WRITER_NAMES))}


def test_equal_names_with_unrelated_types_are_two_tables(catalog, lake):
    lake.write("r/a.parquet", pa.table({"value": [1]}))
    lake.write("r/b.parquet", pa.table({"value": ["x"]}))
    catalog.crawl(lake)
    assert set(file_counts(catalog)) == {"lake/r/a", "lake/r/b"}


@pytest.fixture(scope="module")
def additions(tmp_path_factory):
    """Two crawls of all ADDITIONS, each in a folder of its own."""
    lake = Lake(tmp_path_factory.mktemp("additions") / "lake")
    catalog = lakecat.open(lake.root.with_name("catalog.duckdb"))
    for case, (first, _, _) in ADDITIONS.items():
        write_all(lake, first, folder_for(case))
    catalog.crawl(lake)
    for case, (_, added, _) in ADDITIONS.items():
        write_all(lake, added, folder_for(case))
    assert catalog.crawl().missing == ()
    assert len(file_counts(catalog)) == sum(len(expected) for *_, expected in ADDITIONS.values())
    return catalog


@pytest.mark.parametrize("case", ADDITIONS)
def test_names_are_stable(additions, case):
    *_, expected = ADDITIONS[case]
    assert counts_of(additions, case) == expected


def test_names_are_stable_at_the_top_of_a_source(catalog, lake):
    first, added, expected = ADDITIONS["a folder with a known file's name"]
    write_all(lake, first)
    catalog.crawl(lake)
    write_all(lake, added)
    assert catalog.crawl().missing == ()
    assert file_counts(catalog) == in_lake(expected)


def test_overwriting_all_parts_keeps_the_dataset(catalog, lake):
    old = lake.write(f"t/part-0-{UUID}.parquet", A)
    catalog.crawl(lake)
    old.unlink()
    lake.write("t/part-0-0123456789abcdef.parquet", C)
    report = catalog.crawl()
    assert (report.added, report.changed, report.missing) == ((), ("lake/t",), ())


def test_a_file_that_becomes_a_folder_of_parts_keeps_its_history(catalog, lake):
    lake.write("raw/orders.parquet", A)
    catalog.crawl(lake)
    catalog.set("orders", owner="ana")
    (lake / "raw/orders.parquet").unlink()
    write_all(lake, {"raw/orders/part-0.parquet": A, "raw/orders/part-1.parquet": A})
    catalog.crawl()
    assert rows(catalog, "SELECT name, owner, file_count FROM datasets") == [("lake/raw/orders", "ana", 2)]


def test_regroup_starts_afresh_and_loses_no_annotation(catalog, lake):
    write_all(lake, {"t/france.parquet": A, "u/italy.parquet": A})
    catalog.crawl(lake)
    catalog.set("italy", owner="ana")
    write_all(lake, {"t/spain.parquet": A, "u/malta.parquet": A})
    catalog.crawl()
    report = catalog.crawl(regroup=True)
    assert file_counts(catalog) == {"lake/t": 2, "lake/u": 2}
    assert rows(catalog, "SELECT name, owner FROM datasets WHERE status = 'missing'") == [("lake/u/italy", "ana")]
    assert (report.missing, len(report.sources[0].regrouped)) == ((), 4)
    assert values(catalog, "SELECT max_value FROM column_stats WHERE dataset = 'lake/t'") == ["1"] * 3
    assert catalog.crawl().sources[0].objects_read == 0


@pytest.mark.parametrize("is_known", [False, True], ids=["first crawl", "later crawl"])
@pytest.mark.parametrize(("rules", "expected"), RULES.values(), ids=RULES)
def test_rules_override_and_are_remembered(catalog, lake, rules, expected, is_known):
    write_all(lake, RULED_FILES)
    if is_known:
        catalog.crawl(lake)
    assert catalog.crawl(lake, **rules).sources[0].notices == ()
    assert file_counts(catalog) == in_lake(expected)
    catalog.crawl(regroup=True)
    assert file_counts(catalog) == in_lake(expected)
    catalog.crawl(clear_rules=True)
    assert file_counts(catalog) == in_lake({"r/orders": 1, "r/users": 1, "r/sub": 2, "s": 2})


def test_a_remembered_rule_applies_to_new_files_and_show_names_it(catalog, lake):
    lake.write("taxi/yellow_a.parquet", A)
    catalog.crawl(lake, dataset="taxi/yellow_*")
    lake.write("taxi/yellow_b.parquet", C)
    catalog.crawl()
    assert file_counts(catalog) == {"lake/taxi/yellow": 2}
    assert "Set by --dataset taxi/yellow_*" in run("show", "yellow").stdout


def test_a_rule_that_matches_nothing_is_pointed_out_once(catalog, lake):
    lake.write("t/part-0.parquet")
    assert "--exclude tpm matches nothing" in catalog.crawl(lake, exclude="tpm").sources[0].notices[0]
    assert catalog.crawl().sources[0].notices == ()


@pytest.mark.parametrize(
    ("path", "expected"),
    {
        "city=Oslo/a.parquet": {"city": "Oslo"},
        "city=__HIVE_DEFAULT_PARTITION__/a.parquet": {"city": None},
        "route=A%2FB%20%C3%A9/a.parquet": {"route": "A/B é"},
        "sum=1+1=2/share=50%/a.parquet": {"sum": "1+1=2", "share": "50%"},
        "2025/01/31/23/a.parquet": {"year": "2025", "month": "01", "day": "31", "hour": "23"},
        "2025-01-31/7/a.parquet": {"date": "2025-01-31", "hour": "7"},
        "42/7/a.parquet": {"partition_1": "42", "partition_2": "7"},
        "v=2.parquet": {},
    }.items(),
)
def test_partition_values(catalog, lake, path, expected):
    lake.write(f"t/{path}")
    catalog.crawl(lake)
    assert value(catalog, "SELECT partition_values FROM files") == expected
    assert value(catalog, "SELECT partition_keys FROM datasets") == list(expected)
    assert values(catalog, "SELECT column_name FROM columns WHERE is_partition ORDER BY position") == list(expected)


def test_a_key_that_is_also_stored_is_one_column(catalog, lake):
    lake.write("t/Year=2025/part-0.parquet", pa.table({"year": pa.array([2025], pa.int16())}))
    catalog.crawl(lake)
    assert rows(catalog, "SELECT column_name, data_type, is_partition FROM columns") == [("year", "SMALLINT", True)]


def test_what_is_not_data(catalog, lake):
    lake.write("t/part-0.parquet")
    for path in (
        "t/_metadata",
        "t/_common_metadata",
        "t/.hidden.parquet",
        "t/_temporary/0/part-1.parquet",
        ".git/x.parquet",
    ):
        lake.write(path)
    for path in (
        "t/_SUCCESS",
        "t/.part-0.parquet.crc",
        "t/part-0.parquet.crc",
        "a.txt",
        "b.TXT",
        "README",
        "t/part-2.parquet.tmp",
    ):
        lake.write(path, b"" if "SUCCESS" in path else b"some text")
    lake.write("_staging/part-0.parquet")
    report = catalog.crawl(lake)
    assert file_counts(catalog) == {"lake/t": 1}
    assert (report.problems, report.skipped) == ((), {".txt": 2, "(none)": 1, ".tmp": 1, ".parquet": 1})
    again = catalog.crawl()
    assert (again.sources[0].objects_read, again.skipped) == (0, report.skipped)


@pytest.mark.parametrize(
    ("table_format", "log"),
    [
        ("delta", "_delta_log/00000000000000000000.json"),
        ("iceberg", "metadata/v1.metadata.json"),
        ("hudi", ".hoodie/hoodie.properties"),
    ],
)
def test_a_table_with_a_log_is_never_the_sum_of_its_files(catalog, lake, monkeypatch, table_format, log):
    monkeypatch.setattr("lakecat_crawlers.common.extras.is_installed", lambda library: False)
    write_all(lake, {"t/data/a=1/part-0.parquet": A, "t/part-1.parquet": B})
    catalog.crawl(lake)
    lake.write(f"t/{log}", b"{}")
    catalog.crawl()
    catalog.crawl(lake / "t/data")
    active = "SELECT name, format, row_count FROM datasets WHERE status = 'active'"
    assert rows(catalog, active) == [("lake/t", table_format, None)]
    assert rows(catalog, "FROM files") == []
    shutil.rmtree(lake / "t" / log.partition("/")[0])
    catalog.crawl()
    assert sorted(rows(catalog, active)) == [("lake/t", "parquet", 2), ("lake/t/data", "parquet", 2)]


@pytest.mark.parametrize(
    ("location", "files"),
    {
        "orders.parquet": ["orders.parquet"],
        "orders": ["orders/part-0.parquet", "orders/part-1.parquet"],
        "orders.parquet/": ["orders.parquet/day=1/part-0.parquet"],
    }.items(),
)
def test_a_source_that_is_a_dataset_gives_it_its_name(catalog, lake, location, files):
    for path in files:
        lake.write(path)
    catalog.crawl(f"{lake.root}/{location}")
    assert rows(catalog, "SELECT name, uri FROM datasets") == [("orders", str(lake / location))]
    assert sorted(values(catalog, "SELECT uri FROM files")) == [str(lake / path) for path in files]
    assert catalog.crawl().changed == ()


def test_the_uri_of_a_series_is_a_glob_for_its_files(catalog, lake):
    write_all(
        lake, {"t/yellow_2025-01.parquet": A, "t/yellow_2025-02.parquet": A, "x/d=1/a.parquet": A, "x/d=2/a.parquet": A}
    )
    lake.write("t/green_2025-01.parquet", table(B, rows=7))
    lake.write("x/d=1/b.parquet", parquet_bytes(table(B, rows=5)))
    catalog.crawl(lake)
    for name in ("yellow", "green", "x/a", "x/b"):
        dataset = catalog.dataset(name)
        assert catalog.sql("SELECT count(*) FROM read_parquet(?)", [dataset.uri]).fetchall() == [(dataset.row_count,)]
