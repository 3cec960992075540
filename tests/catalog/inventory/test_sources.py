"""Sources and their names; datasets that go missing, come back, or are forgotten."""

import os
import re
import shutil
from pathlib import Path

import pyarrow as pa
import pytest

import lakecat
from helpers import Lake, file_counts, geo_table, rows, run, value, values
from prebuilt import prebuilt


@prebuilt
def crawled(catalog, lake):
    lake.write("raw/orders/day=1/part-0.parquet", geo_table(["POINT (16 48)"]), age=100)
    lake.write("raw/users.parquet")
    lake.write("clean/orders/part-0.parquet")
    catalog.crawl(lake)


def test_a_new_location_cannot_take_a_known_name(crawled, tmp_path):
    other = Lake(tmp_path / "other/lake")
    other.write("t.parquet")
    assert "--name" in run("crawl", other, status=2).stderr
    crawled.crawl(other, name="second")
    assert values(crawled, "SELECT name FROM sources ORDER BY 1") == ["lake", "second"]


def test_a_source_that_moved_keeps_history_and_annotations(crawled, lake, tmp_path):
    crawled.set("raw/orders", owner="ana")
    (lake / "raw/users.parquet").unlink()
    crawled.crawl()
    seen = rows(crawled, "SELECT dataset, last_seen FROM freshness ORDER BY 1")
    moved = shutil.copytree(lake, tmp_path / "new/place", copy_function=shutil.copy)
    assert "--name" in run("crawl", moved, "--move", status=2).stderr
    report = crawled.crawl(moved, name="lake", move=True)
    assert (report.added, report.missing) == ((), ())
    assert crawled.dataset("raw/orders").owner == "ana"
    assert rows(crawled, "SELECT dataset, last_seen FROM freshness ORDER BY 1") == seen
    assert all(
        uri.startswith(str(moved))
        for uri in values(crawled, "SELECT uri FROM datasets UNION ALL SELECT uri FROM files")
    )
    crawled.crawl(lake, name="old")
    assert len(file_counts(crawled)) == 4


def test_a_move_to_an_empty_place_changes_nothing(crawled, lake, tmp_path):
    run("crawl", Lake(tmp_path / "empty/lake"), "--move", status=3)
    assert value(crawled, "SELECT uri FROM sources") == str(lake.root)


def test_renaming_a_source_renames_its_datasets(crawled, lake):
    crawled.set("users", owner="ana")
    crawled.crawl(lake, name="city")
    assert crawled.dataset("city/raw/users").owner == "ana"
    assert ("name", "lake/raw/users", "city/raw/users") in crawled.history("users").select(
        "attribute, old_value, new_value"
    ).fetchall()


def test_other_spellings_of_a_location_are_the_same_source(crawled, lake, tmp_path):
    (tmp_path / "link").symlink_to(lake.root)
    crawled.crawl("./lake/", "lake/raw/..", lake.root.as_uri(), "link")
    assert (values(crawled, "SELECT name FROM sources"), len(file_counts(crawled))) == (["lake"], 3)


def test_a_folder_inside_a_source_refreshes_just_that_part(crawled, lake):
    lake.write("raw/orders/day=2/part-0.parquet", geo_table(["POINT (1 1)"]))
    lake.write("raw/orders/day=3/part-0.parquet", geo_table(["POINT (1 1)"]))
    lake.write("raw/items.parquet", "sku price")
    shutil.rmtree(lake / "clean")
    crawled.crawl(lake / "raw/orders/day=2")
    assert file_counts(crawled) == {"lake/raw/orders": 2, "lake/raw/users": 1, "lake/clean/orders": 1}
    (lake / "raw/users.parquet").unlink()
    crawled.crawl(lake / "raw")
    assert file_counts(crawled) == {"lake/raw/orders": 3, "lake/raw/items": 1, "lake/clean/orders": 1}
    assert "--allow-empty" in run("crawl", lake / "clean", status=3).stderr
    assert crawled.crawl(lake / "clean", allow_empty=True).missing == ("lake/clean/orders",)


def test_a_missing_dataset_keeps_everything_and_comes_back_whole(crawled, lake):
    def everything():
        views = ("datasets", "columns", "column_stats", "spatial_extents", "schema_changes")
        return [
            sorted(map(str, rows(crawled, f"SELECT COLUMNS(lambda c: c != 'status') FROM {view}"))) for view in views
        ]

    crawled.set("raw/orders", owner="ana", tags="gold")
    before, seen = everything(), rows(crawled, "SELECT dataset, last_seen FROM freshness ORDER BY 1")
    (lake / "raw/orders").rename("away")
    assert crawled.crawl().missing == ("lake/raw/orders",)
    assert crawled.crawl().missing == ()
    assert (crawled.dataset("raw/orders").status, everything()) == ("missing", before)
    assert rows(crawled, "FROM files_in_bbox(0, 0, 90, 90)") == crawled.dataset("raw/orders").files().fetchall() == []
    shutil.move("away", lake / "raw/orders")
    assert crawled.crawl().added == ("lake/raw/orders",)
    assert (len(file_counts(crawled)), everything()) == (3, before)
    assert rows(crawled, "SELECT dataset, last_seen FROM freshness ORDER BY 1") == seen


@pytest.mark.parametrize("is_gone", [False, True], ids=["empty", "gone"])
def test_a_lost_mount_marks_nothing_missing(crawled, lake, tmp_path, is_gone):
    other = Lake(tmp_path / "other")
    crawled.crawl(other)
    other.write("t.parquet")
    shutil.rmtree(lake)
    if not is_gone:
        Lake(lake.root).write("README.txt", b"mount point")
    assert "mounted" in run("crawl", status=3).stderr
    assert len(file_counts(crawled)) == 4
    assert rows(crawled, "SELECT name, last_crawl_status FROM sources ORDER BY 1") == [
        ("lake", "failed"),
        ("other", "ok"),
    ]
    assert rows(crawled, "SELECT kind, uri FROM crawl_problems") == [("listing", str(lake.root))]
    lake.root.mkdir(exist_ok=True)
    assert len(crawled.crawl(allow_empty=True).missing) == 3
    assert (crawled.crawl().problems, file_counts(crawled)) == ((), {"other/t": 1})


def test_mistakes_in_a_location_create_nothing(catalog, lake):
    for arguments, message in {
        ("./laek",): "does not exist",
        (lake, "./laek"): "does not exist",
        (): "no sources yet",
        ("",): "empty",
        (lake, "--name", "a/b"): "slash",
        (lake, ".", "--name", "x"): "exactly one",
        ("ftp://user:hunter2@host/x",): "Cannot crawl ftp://",
        ("s3://key:hunter2@bucket/x",): "AWS_ACCESS_KEY_ID",
        ("s3://key:hun/ter2@bucket/x",): "AWS_ACCESS_KEY_ID",
        ("s3://bucket/x?X-Amz-Signature=hunter2",): "signature",
    }.items():
        error = run("crawl", *arguments, status=2).stderr
        assert (message in error, "ter2" in error, catalog.path.exists()) == (True, False, False), error


@pytest.mark.quick
def test_ways_to_name_a_dataset(crawled, lake):
    for text in (
        "lake/raw/orders",
        "raw/orders",
        "RAW/Orders",
        "./lake/raw/orders/",
        lake / "raw/orders/day=1",
        lake / "raw/orders/day=1/part-0.parquet",
    ):
        assert crawled.dataset(text).name == "lake/raw/orders"
    with pytest.raises(lakecat.UnknownDatasetError) as ambiguous:
        crawled.dataset("orders")
    assert ambiguous.value.candidates == ("lake/clean/orders", "lake/raw/orders")
    for text in ("usres", "sers"):
        assert run("show", text, status=2).stderr.splitlines()[1].strip() == "lake/raw/users"


def test_forget(crawled, lake):
    crawled.set("users", owner="ana")
    then = value(crawled, "SELECT max(committed_at) FROM commits")
    assert crawled.forget("users") == ["lake/raw/users"]
    assert (
        value(
            crawled,
            "SELECT count(*) FROM (SELECT dataset FROM columns UNION ALL SELECT dataset FROM files) WHERE dataset LIKE '%users'",
        )
        == 0
    )
    assert lakecat.open(crawled.path, as_of=then).dataset("users").owner == "ana"
    assert ("owner", "ana", None) in crawled.history("users").select("attribute, old_value, new_value").fetchall()
    assert (crawled.crawl().added, crawled.dataset("users").owner) == (("lake/raw/users",), None)
    assert len(crawled.forget("lake")) == 3
    assert rows(crawled, "FROM sources") == rows(crawled, "FROM datasets") == []
    assert len(crawled.crawl(lake).added) == 3


@pytest.mark.parametrize(("part", "advice"), [("typo", "Check the spelling"), ("*.parquet", "use --include")])
def test_a_place_with_no_files_inside_a_source_gets_a_warning(crawled, lake, part, advice):
    [notice] = crawled.crawl(f"{os.fspath(lake)}/{part}").sources[0].notices
    assert notice.startswith("No file was found in ")
    assert advice in notice


@pytest.mark.parametrize(("exclude", "warnings"), [([], 1), (["raw"], 0)])
def test_a_new_source_around_a_known_one_gets_a_warning(catalog, lake, exclude, warnings):
    lake.write("raw/users.parquet")
    lake.write("clean/orders.parquet")
    catalog.crawl(f"{os.fspath(lake)}/raw")
    notices = catalog.crawl(lake, exclude=exclude).sources[0].notices
    assert sum("raw is also the source 'raw'" in one for one in notices) == warnings


def test_an_inferred_tag_does_not_keep_a_dataset_that_was_split(catalog, lake):
    for name in ("france", "spain"):
        lake.write(f"people/{name}.parquet", pa.table({"email": ["ana@example.com"]}))
    catalog.crawl(lake)
    assert values(catalog, "SELECT tag FROM sensitive_columns") == ["pii:email"]
    catalog.crawl(lake, split=["people"])
    assert values(catalog, "SELECT name FROM datasets ORDER BY 1") == ["lake/people/france", "lake/people/spain"]


def test_list_marks_row_counts_that_are_not_exact(catalog, lake):
    lake.write("whole.parquet")
    catalog.crawl(lake)
    assert "count" not in run("list").stdout
    Path(lake, "ragged.csv").write_text("id,name\n" + "1,a\n" * 20 + "2,b,c\n")
    catalog.crawl(lake)
    assert re.search(r"lake/ragged .* estimate .*\nlake/whole .* exact ", run("list").stdout)
