"""The login and query of an address. They are no part of its URI, and are remembered only if they hold no secret."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote

from lakecat_crawlers.common.addresses import REFERENCE, filled_in
from lakecat_crawlers.common.credentials import HIDDEN, is_secret
from lakecat_crawlers.records import Location, SourceError
from lakecat_crawlers.stores.locations import Uri, canonical_uri, shown

# The setting that holds the address as it was typed, with its ${VARIABLES}.
ADDRESS = "address"
# A server may call its key anything, so the value decides too.
_LIKE_A_KEY = re.compile(r"[a-z]{16}|\d{12}|(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{8}", re.IGNORECASE)


class Signature(NamedTuple):
    """`is_lost` says that there was one, which was a secret and so lasted for one crawl."""

    login: str = ""
    query: str = ""
    is_lost: bool = False

    def __repr__(self) -> str:
        return "<signature>"


def with_address(location: Location, typed: str) -> Location:
    """A bare address leaves what was remembered as it is, and one that ends in `?` takes it away."""
    typed = typed.strip()
    if "?" in location.uri:  # it is a part of a name
        return location
    if not any(_signature_in(filled := filled_in(typed).strip())):
        return replace(location, settings={ADDRESS: ""}) if filled.endswith("?") else location
    login, query, _ = _signature_in(REFERENCE.sub("", typed))
    pairs = parse_qsl(query, keep_blank_values=True)
    user, has_password, password = login.partition(":")
    if (password if has_password else user) or any(
        (value and is_secret(name, value)) or _LIKE_A_KEY.search(value or name) for name, value in [*pairs, ("", user)]
    ):
        return replace(location, settings={ADDRESS: HIDDEN}, secrets={ADDRESS: filled})
    return replace(location, settings={ADDRESS: typed})


def signature_for(uri: Uri, options: Mapping[str, Any]) -> Signature:
    """From a source's options, whose settings have their variables filled in."""
    address = options.get("settings", {}).get(ADDRESS, "").strip()
    if address in ("", HIDDEN):
        return Signature(is_lost=bool(address))
    if Uri.parse(canonical_uri(address)).host != uri.host:
        raise SourceError(f"The variable for {uri} now names another server. Crawl it with --move or --name.")
    return _signature_in(address)


def _signature_in(address: str) -> Signature:
    place, _, query = address.partition("?")
    login = Uri.parse(place).host.rpartition("@")[0] if shown(place) != place else ""
    return Signature(unquote(login), query.partition("#")[0].lstrip("?"))
