"""Kafka topics: their offsets, the time of their last record, and their schemas from a registry."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_END,
    TIMESTAMP_NOT_AVAILABLE,
    Consumer,
    KafkaException,
    TopicPartition,
)

from lakecat_crawlers.common import addresses
from lakecat_crawlers.common.nested_columns import flattened
from lakecat_crawlers.common.retries import PassingError, with_retries
from lakecat_crawlers.common.versioned_json import VersionedJson
from lakecat_crawlers.connectors.kafka import client
from lakecat_crawlers.connectors.kafka.schema_registry import PREFIX, Registry
from lakecat_crawlers.databases.selection import Selection
from lakecat_crawlers.records import (
    CrawlJob,
    DatasetRecord,
    Notice,
    Problem,
    Record,
    SourceError,
    Tally,
    Unchanged,
)
from lakecat_crawlers.records.names import dotted, undotted

# A transaction ends with a marker that has an offset but is no record, so the last record may lie a little back.
_TAIL_OFFSETS = 8
_STATE_JSON = VersionedJson()


@dataclass
class _Topic:
    offsets: dict[int, tuple[int, int]] = field(default_factory=dict)
    last_record_at: datetime | None = None
    why_unreadable: str | None = None


def crawl(job: CrawlJob) -> Iterator[Record]:
    address = addresses.parse(f"{job.uri}/{job.scope}")._replace(settings=job.settings)
    cluster, selection = address._replace(path=()), Selection(job.options, [dotted(job.name)])

    def is_wanted(name: str) -> bool:
        is_internal = name.startswith("_") and not job.options.get("include")
        return selection.selects([name]) and (name in address.path if address.path else not is_internal)

    def attempt() -> dict[str, _Topic]:
        consumer, metadata = client.connect(cluster)
        with closing(consumer):
            return _look(consumer, {name: found for name, found in metadata.topics.items() if is_wanted(name)}, job)

    topics = with_retries(attempt)
    known = {path for path, dataset in job.memory.datasets().items() if dataset.is_active}
    yield from (Unchanged(path) for path in known if address.path and undotted(path) != address.path)
    schemas = _Schemas(job.settings, {} if job.reread else job.memory.memos(known))
    for done, (name, topic) in enumerate(sorted(topics.items())):
        job.progress(done, len(topics))
        uri = addresses.uri_below(cluster.uri, name)
        if topic.why_unreadable:
            yield Problem("unreadable", uri, f"The topic cannot be read: {topic.why_unreadable}.")
            yield from [Unchanged(dotted(name))] * (dotted(name) in known)
            continue
        record = DatasetRecord(
            path=dotted(name),
            kind="topic",
            format="kafka",
            uri=uri,
            row_count=sum(end - start for start, end in topic.offsets.values()),
            row_count_is_exact=False,
            modified_at=topic.last_record_at,
            arrivals=[topic.last_record_at] if topic.last_record_at else [],
        )
        yield schemas.added_to(record, name)
    yield from schemas.problems
    if not address.path:
        yield from selection.notices()
    elif not topics:
        yield Notice(f"No topic was found at {address.uri}. Check the spelling, and its case.")
    yield Tally(len(topics), len(topics), sum(not topic.why_unreadable for topic in topics.values()))


def _look(consumer: Consumer, listed: Mapping[str, Any], job: CrawlJob) -> dict[str, _Topic]:
    topics = {name: _Topic(why_unreadable=found.error and found.error.str()) for name, found in listed.items()}
    places = [(name, number) for name, found in listed.items() if not found.error for number in found.partitions]
    starts, ends = (_offsets(consumer, places, edge, topics) for edge in (OFFSET_BEGINNING, OFFSET_END))
    for name, number in starts.keys() & ends.keys():
        topics[name].offsets[number] = starts[name, number], ends[name, number]
    _read_tails(consumer, topics, time.monotonic() + job.time_limit)
    return topics


def _offsets(
    consumer: Consumer, places: Sequence[tuple[str, int]], edge: int, topics: Mapping[str, _Topic]
) -> dict[tuple[str, int], int]:
    """All in one request to each broker. One bad partition fails them all, so then each topic is asked alone."""
    if not places:
        return {}
    try:
        asked = [TopicPartition(name, number, edge) for name, number in places]
        found = consumer.offsets_for_times(asked, timeout=client.WAIT_SECONDS)
    except KafkaException as error:
        names, reason = sorted({name for name, _ in places}), error.args[0]
        if reason.code() < 0:  # the client's own errors: the network, or a time-out
            raise PassingError(f"The connection to the brokers was lost: {reason.str()}.") from None
        if len(names) == 1:
            topics[names[0]].why_unreadable = reason.str()
            return {}
        each = (_offsets(consumer, [place for place in places if place[0] == name], edge, topics) for name in names)
        return {place: offset for offsets in each for place, offset in offsets.items()}
    for partition in (partition for partition in found if partition.error or partition.offset < 0):
        topics[partition.topic].why_unreadable = partition.error.str() if partition.error else "it has no leader"
    return {(partition.topic, partition.partition): partition.offset for partition in found}


def _read_tails(consumer: Consumer, topics: Mapping[str, _Topic], deadline: float) -> None:
    """Only the records' times are looked at."""
    tails = {
        (name, number): (max(start, end - _TAIL_OFFSETS), end)
        for name, topic in topics.items()
        for number, (start, end) in topic.offsets.items()
        if end > start and not topic.why_unreadable
    }
    consumer.assign([TopicPartition(name, number, start) for (name, number), (start, _) in tails.items()])
    while tails and time.monotonic() < deadline:
        message = consumer.poll(0.2)
        if message is None or (place := (message.topic() or "", message.partition() or 0)) not in tails:
            continue
        topic, error, (time_kind, milliseconds) = topics[place[0]], message.error(), message.timestamp()
        if error and error.code() != error._PARTITION_EOF:
            topic.why_unreadable = error.str()
        elif not error and time_kind != TIMESTAMP_NOT_AVAILABLE and milliseconds > 0:
            written_at = datetime.fromtimestamp(min(milliseconds / 1000, time.time()), UTC)
            topic.last_record_at = max(written_at, topic.last_record_at or written_at)
        if error or (message.offset() or 0) >= tails[place][1] - 1:
            del tails[place]
    for name, _ in tails:
        topics[name].why_unreadable = "its last records did not come in time. Raise --time-limit"


class _Schemas:
    """Whatever goes wrong with the registry, the topics are still catalogued, with the columns that they had."""

    def __init__(self, settings: Mapping[str, str], memos: Mapping[str, str]) -> None:
        self._digests = {path: _STATE_JSON.loads(memo).get("schema") for path, memo in memos.items()}
        self.problems: list[Problem] = []
        self._registry: Registry | None = None
        if PREFIX in settings:
            try:
                registry = Registry(settings)
                self._subjects, self._registry = registry.subjects(), registry
            except SourceError as error:
                self.problems.append(Problem("unreadable", settings[PREFIX], str(error)))

    def added_to(self, record: DatasetRecord, topic: str) -> DatasetRecord:
        if self._registry is None:
            return replace(record, columns=None)
        if f"{topic}-value" not in self._subjects:
            return record
        try:
            subject = self._registry.latest(f"{topic}-value", self._digests.get(record.path))
        except (SourceError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            if isinstance(error, PassingError):
                self._registry = None
            why = str(error) if isinstance(error, SourceError) else "The registry's schema for it is not valid."
            return replace(record, columns=None, problems=[Problem("partial", record.uri, why)])
        return replace(
            record,
            columns=None if subject.columns is None else flattened(subject.columns),
            description=subject.description,
            version=subject.version,
            memo=subject.digest and _STATE_JSON.dumps({"schema": subject.digest}),
        )
