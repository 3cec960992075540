"""What every registered store must do. A new one needs only a way to fill a bucket, in `BUCKETS`."""

import pickle
from operator import attrgetter
from pathlib import Path

import pytest

from helpers import on_server
from lakecat_crawlers.records import LocationError
from lakecat_crawlers.stores import STORES, AbsentError, Uri, canonical_uri, download, open_storage
from lakecat_crawlers.stores.storage import StorageError

FILES = {"top/a.bin": b"0123456789", "top/day=1/b c.bin": b"b", "top/größe/d.bin": b"dd", "topper/e.bin": b"e"}
# The fixture that gives an empty bucket, and that bucket's URI.
BUCKETS = {
    "file": ("lake", lambda lake: str(lake.root)),
    "s3": ("bucket", attrgetter("uri")),
    "gs": ("google_bucket", attrgetter("uri")),
    "abfss": ("container", attrgetter("uri")),
    "https": ("website", attrgetter("uri")),
    "vault": ("vault", lambda vault: "vault://plant"),
}
OTHER_SPELLINGS = {"az", "azure", "wasbs", "http"}
WITH_FOLDERS = ["file", *on_server("s3", "gs", "abfss"), "vault"]
with_folders = pytest.mark.parametrize("filled", WITH_FOLDERS, indirect=True)


@pytest.fixture(params=[*WITH_FOLDERS, "https"])
def filled(request):
    fixture, uri_of = BUCKETS[request.param]
    bucket = request.getfixturevalue(fixture)
    for path, content in FILES.items():
        bucket.write(path, content)
    return bucket, uri_of(bucket)


def listed(storage, scope=""):
    return {entry.path: entry for entry in storage.list(scope, lambda folder: True).entries}


def test_every_registered_store_is_tried(vault):
    assert {store.scheme for store in STORES.all()} == {*BUCKETS, *OTHER_SPELLINGS}


@with_folders
def test_listing(filled):
    storage = open_storage(f"{filled[1]}/top", {})
    assert {path: entry.size for path, entry in listed(storage).items()} == {
        "a.bin": 10,
        "day=1/b c.bin": 1,
        "größe/d.bin": 2,
    }
    assert list(listed(storage, "day=1")) == ["day=1/b c.bin"]
    assert list(listed(storage, "a.bin")) == ["a.bin"]
    assert listed(storage, "absent") == {}


def test_reading_in_another_process(filled):
    storage = open_storage(f"{filled[1]}/top", {})
    entry = listed(storage, "a.bin")["a.bin"]
    storage = pickle.loads(pickle.dumps(storage))
    assert [storage.read(entry, *span) for span in ((0, 10), (3, 5), (4, 4))] == [b"0123456789", b"34", b""]
    assert storage.stat("a.bin")[:2] == ("a.bin", 10)
    with pytest.raises(StorageError):
        storage.stat("absent.bin")


def test_a_fingerprint_changes_only_with_its_file(filled):
    bucket, uri = filled

    def fingerprints():
        storage = open_storage(uri, {})
        entries = listed(storage).values() if Uri.parse(uri).store.has_buckets else map(storage.stat, FILES)
        return {entry.path: entry.fingerprint for entry in entries}

    before = fingerprints()
    bucket.write("top/a.bin", b"9876543210")
    after = fingerprints()
    assert [path for path in FILES if before[path] != after[path]] == ["top/a.bin"]


@with_folders
def test_locations(filled):
    uri = filled[1]
    assert canonical_uri(f"{uri}/top/") == str(Uri.parse(f"{uri}/top")) == f"{uri}/top"
    if not Uri.parse(uri).is_local:
        with pytest.raises(LocationError, match="no keys") as refusal:
            canonical_uri(uri.replace("://", "://me:s3cret@"))
        assert "s3cret" not in str(refusal.value)


def test_a_catalog_is_downloaded_only_if_it_has_changed(filled):
    (bucket, uri), target = filled, Path("copy")
    if not Uri.parse(uri).store.download:
        with pytest.raises(LocationError, match="A catalog is a local file"):
            download(f"{uri}/top/a.bin", target, None)
        return
    version = download(f"{uri}/top/a.bin", target, None)
    assert (target.read_bytes(), download(f"{uri}/top/a.bin", target, version)) == (b"0123456789", None)
    bucket.write("top/a.bin", b"new")
    assert (download(f"{uri}/top/a.bin", target, version) in (None, version), target.read_bytes()) == (False, b"new")
    with pytest.raises(AbsentError):
        download(f"{uri}/absent", target, None)
