import base64
import json
import os
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path

import geopandas
import pytest
import shapely

import lakecat
from clouds import ACCOUNT, ACCOUNT_KEY, OTHER_ACCOUNT, Container, account_sas, answering
from helpers import everything_stored, file_counts, rows, run, value, values
from lakecat_crawlers.records import LocationError
from lakecat_crawlers.stores import canonical_uri, open_storage, within_source
from loading import loaded

RAW = "abfss://raw@city.dfs.core.windows.net"
LOCATIONS = {
    "abfs://raw@city.dfs.core.windows.net/a b/": f"{RAW}/a b",
    "wasbs://raw@CITY.blob.core.windows.net": RAW,
    "az://raw/a": f"{RAW}/a",
    "az://raw?sv=1&sig=a/b": RAW,
    "az://raw/why?=so": f"{RAW}/why?=so",
    "abfss://raw/a": f"{RAW}/a",
    "azure://city.blob.core.windows.net/raw/a": f"{RAW}/a",
    "https://city.blob.core.windows.net/raw/a%20b?sv=1&sig=x": f"{RAW}/a b",
    "https://city.dfs.core.windows.net:443/raw": RAW,
    "https://city.blob.core.chinacloudapi.cn/raw": "abfss://raw@city.dfs.core.chinacloudapi.cn",
    "abfss://Sales@onelake.dfs.fabric.microsoft.com/a": "abfss://Sales@onelake.dfs.fabric.microsoft.com/a",
}
MISTAKES = ["abfss://raw@city.dfs.example.com/a", "az://city.blob.core.windows.net", "abfss://raw:s3cret@city/a"]
MISTAKES += ["wasbs://me:s3cret@raw@city.blob.core.windows.net/a", "abfss://raw@city/a"]


@pytest.fixture
def bare(container, monkeypatch):
    """A container with one dataset, and no credentials for it."""
    monkeypatch.delenv("AZURE_STORAGE_CONNECTION_STRING")
    monkeypatch.setenv("AZURE_STORAGE_ENDPOINT", container.endpoint)
    container.write("t.parquet")
    return container


def is_read(uri, *options):
    run("crawl", uri, "--strict", *options)
    dataset = lakecat.open().dataset("t")
    return len(dataset.read()) == len(dataset.scan().collect()) == 2


@pytest.mark.parametrize("location", LOCATIONS)
def test_spellings_of_a_location(location, monkeypatch):
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT", ACCOUNT)
    assert canonical_uri(location) == LOCATIONS[location]


@pytest.mark.parametrize("location", MISTAKES)
def test_mistaken_locations(location):
    with pytest.raises(LocationError, match="must be abfss://container@account") as refusal:
        canonical_uri(location)
    assert "s3cret" not in str(refusal.value)


def test_the_account_of_a_short_location(monkeypatch):
    assert "Set AZURE_STORAGE_ACCOUNT" in run("crawl", "az://raw/lake", status=2).stderr
    for text, expected in {
        "AccountName=city;AccountKey=a==;EndpointSuffix=core.usgovcloudapi.net": "city.dfs.core.usgovcloudapi.net",
        '"BlobEndpoint=https://city.blob.core.windows.net/;SharedAccessSignature=sig=a"': "city.dfs.core.windows.net",
        "UseDevelopmentStorage=true": "devstoreaccount1.dfs.core.windows.net",
    }.items():
        monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", text)
        assert canonical_uri("az://raw") == f"abfss://raw@{expected}"


def test_a_tables_log_may_spell_its_files_otherwise():
    spellings = ("az://raw/lake/t/a", "wasbs://raw@city.blob.core.windows.net/lake/t/a", f"{RAW}/lake/t/a")
    assert {within_source(one, f"{RAW}/lake") for one in spellings} == {"t/a"}
    assert within_source("abfss://raw@county.dfs.core.windows.net/lake/t/a", f"{RAW}/lake").startswith("abfss://")


def test_two_people_who_spell_a_container_differently_agree(container):
    container.write("lake/t.parquet")
    spellings = f"az://{container.name}/lake", f"https://city.blob.core.windows.net/{container.name}/lake/"
    found = []
    for number, location in enumerate(spellings):
        (catalog := lakecat.open(f"{number}.duckdb")).crawl(location)
        found += rows(catalog, "SELECT dataset_id, name, uri FROM lakecat_store.dataset")
    assert found[0] == found[1] == (found[0][0], "lake/t", f"{container.uri}/lake/t.parquet")


LOGINS = {
    "a key": {"AZURE_STORAGE_ACCOUNT_NAME": ACCOUNT, "AZURE_STORAGE_ACCOUNT_KEY": ACCOUNT_KEY},
    "a key, as the command line names it": {"AZURE_STORAGE_KEY": ACCOUNT_KEY},
    "a SAS": {"AZURE_STORAGE_SAS_TOKEN": f"?{account_sas()}"},
    "a connection string with a SAS": {"AZURE_STORAGE_CONNECTION_STRING": f"SharedAccessSignature={account_sas()}"},
}


@pytest.mark.parametrize("variables", LOGINS.values(), ids=LOGINS)
def test_keys_and_signatures(bare, catalog, monkeypatch, variables):
    for name, text in variables.items():
        monkeypatch.setenv(name, text)
    assert is_read(bare.uri)
    stored = everything_stored(catalog)
    assert (ACCOUNT_KEY in stored, "sig=" in stored) == (False, False)


REFUSED = {
    "nothing": ({}, "no credentials were found. Run `az login`"),
    "a wrong key": ({"AZURE_STORAGE_KEY": base64.b64encode(b"s3cret").decode()}, "Check the credentials"),
    "no key at all": ({"AZURE_STORAGE_KEY": "s3cret!"}, "are malformed"),
    "an old SAS": ({"AZURE_STORAGE_SAS_TOKEN": account_sas(until="2020-01-01T00:00:00Z")}, "Check the credentials"),
    "a SAS that cannot list": ({"AZURE_STORAGE_SAS_TOKEN": account_sas("r")}, "may read and list"),
    "another account's key": (
        {"AZURE_STORAGE_CONNECTION_STRING": f"AccountName={OTHER_ACCOUNT};AccountKey={ACCOUNT_KEY}"},
        "no credentials were found",
    ),
}


@pytest.mark.parametrize(("variables", "advice"), REFUSED.values(), ids=REFUSED)
def test_refusals(bare, catalog, monkeypatch, variables, advice):
    for name, text in variables.items():
        monkeypatch.setenv(name, text)
    error = run("crawl", bare.uri, status=3).stderr
    assert (advice in error, "s3cret" in error or "sig=" in error, catalog.path.exists()) == (True, False, False), error


def test_a_sas_in_the_location_lasts_for_one_crawl_unless_it_is_a_variable(bare, catalog, monkeypatch):
    address = f"https://city.blob.core.windows.net/{bare.name}"
    said = run("crawl", f"{address}?{account_sas()}").output + (refusal := run("crawl", status=3).stderr)
    assert (list(file_counts(catalog)), "no credentials were found" in refusal) == ([f"{bare.name}/t"], True)
    monkeypatch.setenv("SAS", account_sas())
    assert is_read(address + "?${SAS}")
    said += run("profile", "t").output + run("crawl", "--reread", "--strict").output
    assert "sig=" not in said + everything_stored(catalog)


def test_a_link_to_one_blob_needs_no_listing(bare):
    run("crawl", f"https://city.blob.core.windows.net/{bare.name}/t.parquet?{account_sas('r')}")
    assert file_counts(lakecat.open()) == {"t": 1}


def test_a_public_container(bare, azurite, monkeypatch):
    assert "pass --no-anonymous" in run("crawl", bare.uri, "--anonymous", status=3).stderr
    (public := Container(azurite, public="container")).write("t.parquet")
    assert is_read(public.uri)
    monkeypatch.setenv("AZURE_STORAGE_KEY", base64.b64encode(b"wrong").decode())
    assert is_read(public.uri, "--anonymous", "--reread")


def test_the_emulators_own_account(monkeypatch):
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", "UseDevelopmentStorage=true")
    signers = []

    def respond(request):
        signers.append((request.path.partition("?")[0], request.headers["Authorization"].partition(":")[0]))
        return 200, {}, b"<EnumerationResults><Blobs/></EnumerationResults>"

    with answering(respond) as url:
        monkeypatch.setenv("AZURITE_BLOB_STORAGE_URL", url)
        assert open_storage(canonical_uri("az://raw"), {}).list("", bool).entries == []
    assert signers == [("/devstoreaccount1/raw", "SharedKey devstoreaccount1")]


def token(lifetime=3600):
    now = int(time.time())
    claims = {"iss": "https://sts.windows.net/t/", "aud": "https://storage.azure.com", "iat": now - 99, "nbf": now - 99}
    parts = json.dumps({"alg": "none", "typ": "JWT"}), json.dumps(claims | {"exp": now + lifetime}), "unsigned"
    return ".".join(base64.urlsafe_b64encode(part.encode()).decode().rstrip("=") for part in parts)


def log_in_with_az(monkeypatch, script):
    """A stand-in for the command line, and the profile that `az login` leaves."""
    (folder := Path(os.environ["AZURE_CONFIG_DIR"])).mkdir()
    (folder / "azureProfile.json").write_text('{"subscriptions": [{"tenantId": "t"}]}', encoding="utf-8-sig")
    (folder / "az").write_text(f"#!{sys.executable}\n{script}")
    (folder / "az").chmod(0o700)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)


class TestTokens:
    @pytest.fixture
    def uri(self, azurite_with_tokens, authority, monkeypatch):
        monkeypatch.setenv("SSL_CERT_FILE", authority[0])
        (made := Container(azurite_with_tokens)).write("t.parquet")
        monkeypatch.setenv("AZURE_STORAGE_ENDPOINT", made.endpoint)
        return made.uri

    @pytest.fixture
    def issued(self, monkeypatch):
        """The requests to a stand-in for Entra ID and for the metadata service."""
        requests = []

        def respond(request):
            requests.append(request)
            answer = {"access_token": token(), "expires_in": 3600, "expires_on": str(int(time.time()) + 3600)}
            return (401, {}, request.body) if b"wrong" in request.body else (200, {}, json.dumps(answer).encode())

        with answering(respond) as url:
            monkeypatch.setenv("AZURE_AUTHORITY_HOST", url)
            monkeypatch.setenv("IDENTITY_ENDPOINT", f"{url}/machine")
            yield requests

    @pytest.mark.parametrize("secret", ["AZURE_CLIENT_SECRET", "AZURE_FEDERATED_TOKEN_FILE"])
    def test_a_service_principal(self, uri, issued, monkeypatch, secret):
        for name, text in {"AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": "crawler", secret: "s3cret"}.items():
            monkeypatch.setenv(name, text)
        Path("s3cret").write_text("s3cret")
        assert is_read(uri)
        assert {(one.path, b"s3cret" in one.body) for one in issued} == {("/tenant/oauth2/v2.0/token", True)}
        monkeypatch.setenv(secret, "wrong-s3cret")
        error = run("crawl", status=3).stderr
        assert ("the login to Azure failed" in error, "s3cret" in error) == (True, False), error

    def test_a_managed_identity(self, uri, issued):
        assert is_read(uri)
        assert {one.path.partition("?")[0] for one in issued} == {"/machine"}

    def test_az_login(self, uri, monkeypatch):
        until = datetime.now().astimezone() + timedelta(hours=1)
        answer = {"accessToken": token(), "expiresOn": f"{until:%Y-%m-%d %H:%M:%S.%f}", "tokenType": "Bearer"}
        log_in_with_az(monkeypatch, f"print({json.dumps(answer)!r})")
        assert is_read(uri)

    def test_a_login_that_has_expired(self, uri, monkeypatch):
        log_in_with_az(monkeypatch, "raise SystemExit('The refresh token has expired')")
        assert "has expired. Run `az login`" in run("crawl", uri, status=3).stderr
        monkeypatch.setenv("AZURE_STORAGE_TOKEN", token(lifetime=-9))
        assert "AuthenticationFailed" in run("crawl", uri, status=3).stderr

    def test_an_unknown_authority(self, uri, monkeypatch):
        monkeypatch.delenv("SSL_CERT_FILE")
        assert "SSL_CERT_FILE" in run("crawl", uri, "--anonymous", status=3).stderr


def test_an_archived_blob(catalog, container):
    container.write_all({"t/part-0.parquet": None, "t/part-1.parquet": None})
    container.set_tier("t/part-0.parquet", "Archive")
    [problem] = catalog.crawl(container.uri).problems
    assert "It is archived" in problem.message
    assert values(catalog, "SELECT row_count FROM files ORDER BY uri") == [None, 2]
    with pytest.warns(UserWarning, match="may be left out"):
        assert (len(catalog.dataset("t").read()), catalog.crawl().sources[0].objects_read) == (2, 0)
    container.set_tier("t/part-0.parquet", "Hot")
    catalog.crawl(reread=True, strict=True)
    assert value(catalog, "SELECT row_count FROM datasets") == 4


def test_directories_of_a_data_lake(catalog, container):
    for folder in ("lake", "lake/t.parquet", "lake/t.parquet/day=1", "lake/empty"):
        container.write(folder, b"", {"x-ms-meta-hdi_isfolder": "true"})
    container.write("lake/t.parquet/day=1/part-0.parquet")
    report = catalog.crawl(f"{container.uri}/lake")
    assert (file_counts(catalog), report.skipped, report.problems) == ({"lake/t": 1}, {}, ())
    container.delete("lake/t.parquet/day=1/part-0.parquet")
    container.delete("lake/t.parquet")
    assert catalog.crawl(allow_empty=True).missing == ("lake/t",)


def test_geopandas_loads_a_vector_file(catalog, container, lake, monkeypatch):
    geopandas.GeoDataFrame({"n": [7]}, geometry=[shapely.Point(1, 2)], crs=4326).to_file(lake / "stops.fgb")
    container.upload(lake.root, "lake")
    catalog.crawl(container.uri)
    monkeypatch.setenv(
        "AZURE_STORAGE_CONNECTION_STRING", f"DefaultEndpointsProtocol=http;{container.connection_string}"
    )
    [snippet] = (one for one in catalog.dataset("stops").snippets() if one.tool == "GeoPandas")
    assert loaded(snippet)[0]["n"] == [7]
