"""A STAC API, on loopback."""

import pytest

import lakecat
from helpers import active, everything_stored, found_in, rows, value
from stac_documents import Api, item

TOKEN = "planted-token-0123456789"
ITEMS = [item(f"i/{number}", 10 * number, updated=f"2025-01-0{number}T00:00:00Z") for number in range(1, 6)]


def test_paging_with_a_token_that_is_never_stored(catalog, monkeypatch):
    with Api({"a.b c": ITEMS, "empty": [], "third": ITEMS[:1]}, TOKEN) as api:
        assert catalog.crawl(f"stac+{api.url}?token={TOKEN}").added == ('stac."a.b c"', "stac.empty", "stac.third")
        assert rows(catalog, "SELECT row_count, license, resolution_metres FROM datasets ORDER BY name") == [
            (5, "CC-BY-4.0", 10),
            (0, "CC-BY-4.0", None),
            (1, "CC-BY-4.0", 10),
        ]
        assert found_in(catalog, 50.9, 50.9, 51, 51) == ['stac."a.b c"', "stac.empty"]
        assert found_in(catalog, 50, 50, 50.2, 50.2) == ["stac.empty"]
        assert value(catalog, "SELECT count(*) FROM file_times") == 6
        with pytest.raises(lakecat.CatalogError, match="Tokens are never stored"):
            catalog.crawl()
        monkeypatch.setenv("STAC_TOKEN", TOKEN)
        assert catalog.crawl(f"stac+{api.url}?token=${{STAC_TOKEN}}").changed == ()
        assert list(catalog.dataset('stac."a.b c"').read()["id"]) == [one["id"] for one in ITEMS]
        del api.items["third"]
        assert catalog.crawl().missing == ("stac.third",)
    assert not any(TOKEN in text for text in (everything_stored(catalog), *api.requests))


def test_a_collection_that_fails_costs_only_itself(catalog):
    names = "good", "failing", "leaving", "looping", "malformed", "counted"
    with Api(dict.fromkeys(names, ITEMS[:2]) | {"long": ITEMS}) as api, Api({}) as other:
        api.changes = {
            "failing": 503,
            "leaving": {"links": [{"rel": "next", "href": f"{other.url}/collections?token={TOKEN}"}]},
            "looping": {"links": [{"rel": "next", "href": f"?token={TOKEN}"}]},
            "malformed": {"features": 7},
            "counted": {"numberMatched": 10**7},
        }
        report = catalog.crawl(f"stac+{api.url}?max_items=4")
        problems = {one.uri.rpartition("/")[2]: one.message for one in report.problems}
        said = {"failing": "503", "leaving": "another server", "looping": "never end", "malformed": "no list of"}
        assert {name: said[name] in message for name, message in problems.items()} == dict.fromkeys(said, True)
        assert dict(rows(catalog, "SELECT name, row_count FROM datasets WHERE row_count IS NOT NULL")) == {
            "stac.good": 2,
            "stac.counted": 10**7,
        }
        assert (len(found_in(catalog, -50, 0, -49, 1)), other.requests) == (6, [])
        api.changes["good"] = 500
        assert (catalog.crawl().missing, catalog.dataset("good").row_count) == ((), 2)
    assert TOKEN not in everything_stored(catalog)


def test_one_collection_with_filters(catalog):
    with Api({"a": ITEMS[:1], "b": ITEMS}) as api:
        catalog.crawl(f"stac+{api.url}/collections/a?bbox=10,50,12,52")
        assert (active(catalog), len(catalog.dataset("a").read())) == (["a"], 1)
        assert api.requests[1] == "/v1/collections/a/items?limit=100&bbox=10%2C50%2C12%2C52"


@pytest.mark.parametrize(
    "location", ["stac+ftp://127.0.0.1:9", "stac://127.0.0.1:9?tokn=1", "stac://127.0.0.1:9?max_items=x"]
)
def test_a_wrong_location(catalog, location):
    with pytest.raises(lakecat.InputError):
        catalog.crawl(location)
