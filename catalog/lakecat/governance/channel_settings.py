"""What an entry under `channels` in `lakecat.yaml` may hold."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from lakecat import values
from lakecat.declarations.fields import Address, Seconds, Severity, Strict, Text, Texts, listed
from lakecat.errors import InputError
from lakecat_crawlers.common import addresses
from lakecat_crawlers.common.credentials import is_secret
from lakecat_crawlers.records import LocationError


def _variable(text: str) -> str:
    if not re.fullmatch(r"\$\{\w+\}", text):
        raise ValueError(
            "This is a secret, and the catalog file is meant to be shared. Name a variable, as in ${SLACK_URL}."
        )
    return text


Variable = Annotated[Address, AfterValidator(_variable)]
_NEEDED = {"slack": ("url",), "webhook": ("url",), "pagerduty": ("routing_key",), "email": ("server", "sender")}
_NEEDED |= {"kafka": ("url",), "jsonl": ("path",)}
# The keys that go only with some types of channel, and those that two types have no use for.
_ONLY_FOR = {"events": ("webhook", "kafka", "jsonl"), "batch_size": ("webhook",), "path": ("jsonl",)}
_UNUSED = {"kafka": ("token", "server"), "jsonl": ("token", "server", "url")}
EventKind = Literal["changes", "findings"]
EventKinds = Annotated[
    list[EventKind], Field(min_length=1), BeforeValidator(listed, json_schema_input_type=list[EventKind] | EventKind)
]


def _since(text: str) -> str:
    try:
        return text if text == "start" else values.instant(text).isoformat()
    except InputError as error:
        raise ValueError(f"{error} For all of the history, write `start`.") from None


def _check_kafka_url(url: str) -> None:
    """Its variables need not be set yet."""
    if addresses.REFERENCE.fullmatch(url):
        return
    stand_in = "0"  # which can be a host, a port or a topic
    try:
        address = addresses.parse(addresses.REFERENCE.sub(stand_in, url))
    except LocationError:
        address = None
    if not (address and address.scheme == "kafka" and address.hosts and len(address.path) == 1):
        raise ValueError("The url of a Kafka channel is kafka://host:9092/topic.")
    if any(is_secret(key, text) for key, text in address.settings.items() if text != stand_in):
        raise ValueError("A password does not belong in this file. Name a variable, as in user:${KAFKA_PASSWORD}@host.")


class Channel(Strict):
    type: Literal["slack", "email", "pagerduty", "webhook", "kafka", "jsonl"]
    url: Address | None = None
    """A webhook's URL, a custom URL for PagerDuty, or kafka://host/topic. Give a secret URL as ${VARIABLE}."""
    routing_key: Variable | None = None
    token: Variable | None = None
    """The bearer token to send to a webhook."""
    server: Address | None = None
    """The mail server: smtp://host:587 or smtps://host. To log in, put user:${VARIABLE}@ before the host."""
    sender: Text | None = None
    to: Texts | None = None
    """For e-mail: who gets a finding if it has no owner with an e-mail address."""
    owners: Texts | None = None
    """Send only the findings of these people and teams. Default: all findings."""
    rules: Texts | None = None
    severity: Severity = "warning"
    """The lowest severity that is sent."""
    remind_after: Seconds | None = None
    """Send an open finding again at this interval. From the second reminder, its domain's steward gets it too."""
    events: EventKinds | None = None
    """What to send as CloudEvents. Default: both kinds for kafka and jsonl; a webhook gets plain JSON findings."""
    path: Text | None = None
    """For jsonl: the file to append to, relative to this file's folder."""
    since: Annotated[Text, AfterValidator(_since)] | None = None
    """Send the changes since this time, or all of them with `start`. Default: since the channel was declared."""
    batch_size: Annotated[int, Field(ge=1, le=10_000)] | None = None
    """For a webhook that accepts batches of CloudEvents: the maximum number of events in one request."""

    @model_validator(mode="before")
    @classmethod
    def _with_events(cls, data: Any) -> Any:
        is_stream = isinstance(data, dict) and data.get("type") in ("kafka", "jsonl") and data.get("events") is None
        return data | {"events": ["changes", "findings"]} if is_stream else data

    @model_validator(mode="after")
    def _check_events(self) -> Self:
        for key in self.body():
            if self.type not in _ONLY_FOR.get(key, [self.type]) or key in _UNUSED.get(self.type, ()):
                raise ValueError(f"A channel of type {self.type} takes no `{key}`.")
        events = self.events or ["findings"]
        if self.batch_size and not self.events:
            raise ValueError("`batch_size` is for CloudEvents. Add `events: [changes, findings]`.")
        if self.since and "changes" not in events:
            raise ValueError("`since` is for a channel that has `changes` among its `events`.")
        if "findings" not in events and (self.owners or self.rules or self.remind_after):
            raise ValueError("`owners`, `rules` and `remind_after` are for findings. Changes are never filtered.")
        if self.path and addresses.SCHEME.match(self.path):
            raise ValueError("The `path` of a channel is a file on this machine, and not a URL.")
        return self

    @model_validator(mode="after")
    def _check_address(self) -> Self:
        if absent := [key for key in _NEEDED[self.type] if getattr(self, key) is None]:
            raise ValueError(f"A channel of type {self.type} needs `{absent[0]}`.")
        if self.type == "kafka" and self.url:
            _check_kafka_url(self.url)
            return self
        for address in filter(None, (self.url, self.server)):
            has_secret = values.without_credentials(address) != address or re.search(
                r"hooks\.slack\.com/\w|\?.*=[^$]", address
            )
            if has_secret:
                _variable(address)
        return self
