"""What is remembered of a metastore between crawls."""

from dataclasses import dataclass, field

from lakecat_crawlers.common.versioned_json import VersionedJson

_STATE_JSON = VersionedJson()


@dataclass
class State:
    fingerprints: dict[str, int | None] = field(default_factory=dict)
    """For each table whose files have been read. It is None if they are to be read again."""
    identity: str | None = None

    @classmethod
    def from_json(cls, text: str | None) -> "State":
        return cls(**_STATE_JSON.loads(text))

    def as_json(self) -> str:
        return _STATE_JSON.dumps(vars(self))
