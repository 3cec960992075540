import json
import os
from pathlib import Path

import deltalake
import jwt
import pytest

import lakecat
from clouds import answering
from helpers import everything_stored, file_counts, run, table
from lakecat_crawlers.stores import canonical_uri, open_storage


@pytest.fixture
def uri(google_bucket, monkeypatch):
    """A bucket with one dataset, and no credentials for it."""
    monkeypatch.delenv("GOOGLE_SERVICE_ACCOUNT_KEY")
    google_bucket.write("t.parquet")
    return google_bucket.uri


def tokens_of_a_crawl(uri, requests, *options):
    run("crawl", uri, "--strict", *options)
    dataset = lakecat.open().dataset("t")
    assert len(dataset.read()) == len(dataset.scan().collect()) == 2
    return {one.headers["Authorization"] for one in requests}


def log_in_with_gcloud(credentials):
    (folder := Path(os.environ["CLOUDSDK_CONFIG"])).mkdir(exist_ok=True)
    (file := folder / "application_default_credentials.json").write_text(json.dumps(credentials))
    return str(file)


def test_spellings_of_a_location():
    assert canonical_uri("gcs://b/a b/") == "gs://b/a b"
    link = "https://storage.googleapis.com/b/a.parquet"
    assert canonical_uri(f"{link}?X-Goog-Signature=x") == canonical_uri(link) == link
    assert "gcloud auth" in run("crawl", "gs://b/a?X-Goog-Signature=x", status=2).stderr


@pytest.mark.parametrize("place", ["GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_SERVICE_ACCOUNT_KEY", "gcloud's folder"])
def test_a_service_account(uri, google_requests, private_key, catalog, monkeypatch, place):
    key = {"type": "service_account", "private_key": private_key, "private_key_id": "1", "client_email": "a@b.example"}
    Path("key.json").write_text(json.dumps(key))
    if place.startswith("GOOGLE"):
        monkeypatch.setenv(place, json.dumps(key) if place.endswith("KEY") else "key.json")
    else:
        log_in_with_gcloud(key)
    tokens = (header.removeprefix("Bearer ") for header in tokens_of_a_crawl(uri, google_requests))
    assert {jwt.decode(one, options={"verify_signature": False})["sub"] for one in tokens} == {"a@b.example"}
    assert "PRIVATE KEY" not in everything_stored(catalog)


def test_a_persons_login_is_handed_to_obstore(monkeypatch):
    """obstore trades it for a token at Google's own address, which no test may reach."""
    monkeypatch.delenv("GOOGLE_OAUTH_ACCESS_TOKEN")
    file = log_in_with_gcloud({"type": "authorized_user", "client_id": "a", "client_secret": "b", "refresh_token": "c"})
    assert open_storage("gs://b", {}).connect().config["application_credentials"] == file


def test_an_access_token(uri, google_bucket, google_requests, lake, monkeypatch):
    log_in_with_gcloud({"type": "external_account"})
    assert "export GOOGLE_OAUTH_ACCESS_TOKEN=" in run("crawl", uri, status=3).stderr
    monkeypatch.setenv("GOOGLE_OAUTH_ACCESS_TOKEN", "s3cret\n")
    deltalake.write_deltalake(lake.root, table())
    google_bucket.upload(lake.root, "delta")
    assert tokens_of_a_crawl(uri, google_requests) == {"Bearer s3cret"}
    assert len(lakecat.open().dataset("delta").read()) == 2


def test_the_identity_of_the_machine(uri, google_requests, monkeypatch):
    with answering(lambda _: (200, {}, b'{"access_token": "machine", "expires_in": 3600}')) as url:
        monkeypatch.setenv("GCE_METADATA_HOST", url.removeprefix("http://"))
        assert tokens_of_a_crawl(uri, google_requests) == {"Bearer machine"}


def test_anonymous_ignores_a_login_that_is_broken(uri, google_requests, monkeypatch):
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", '{"private_key": "s3cret"}')
    error = run("crawl", uri, status=3).stderr
    assert ("GOOGLE_APPLICATION_CREDENTIALS names cannot be used" in error, "s3cret" in error) == (True, False)
    assert tokens_of_a_crawl(uri, google_requests, "--anonymous") == {None}


def test_deltalake_reads_a_public_table(uri, google_bucket, lake):
    deltalake.write_deltalake(lake.root, table())
    google_bucket.upload(lake.root, "delta")
    options = open_storage(uri, {"anonymous": True}).polars_options()
    assert deltalake.DeltaTable(f"{uri}/delta", storage_options=options).version() == 0


def test_a_key_that_is_malformed(uri, monkeypatch):
    monkeypatch.setenv("GOOGLE_SERVICE_ACCOUNT_KEY", '{"private_key": "s3cret"}')
    error = run("crawl", uri, status=3).stderr
    assert ("are malformed" in error, "s3cret" in error) == (True, False), error


def test_an_emulator_gets_no_credentials(uri, google_requests, monkeypatch):
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", os.environ["GOOGLE_BASE_URL"].removeprefix("http://"))
    monkeypatch.delenv("GOOGLE_BASE_URL")
    monkeypatch.setenv("GOOGLE_OAUTH_ACCESS_TOKEN", "s3cret")
    assert tokens_of_a_crawl(uri, google_requests) == {None}


def test_with_no_credentials_only_what_is_public_is_read(uri, google_bucket, catalog):
    google_bucket.allow("s3:GetObject")
    assert "no credentials were found. Run `gcloud auth" in run("crawl", uri, status=3).stderr
    catalog.crawl(f"{uri}/t.parquet")
    assert file_counts(catalog) == {"t": 1}
    assert catalog.dataset(f"https://storage.googleapis.com/{google_bucket.name}/t.parquet").name == "t"
