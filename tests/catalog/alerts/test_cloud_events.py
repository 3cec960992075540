"""Changes and findings as CloudEvents, read back with the official SDK."""

import json
import os
import shutil
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from cloudevents.core.bindings import http, kafka
from cloudevents.core.formats.json import JSONFormat
from confluent_kafka import Consumer, TopicPartition
from pydantic import ValidationError

import lakecat
from helpers import apply, everything_stored, rows, run, run_json, value, values
from kafka_cluster import Cluster
from lakecat.alerts import backlog, json_lines, sinks, streams
from lakecat.alerts.cloud_events import EventSource, Place
from lakecat.governance.channel_settings import Channel
from lakecat.store import swap
from prebuilt import prebuilt

SIEM = "channels: {siem: {type: jsonl, path: log/events.jsonl, events: changes}}"
HOOK = "channels: {hook: {type: webhook, url: '${HOOK}', token: '${TOKEN}', events: changes%s}}"
CHANGE = "commit_id, dataset, column_name, attribute, old_value, new_value, source, origin, actor, command"


@pytest.fixture
def receiver(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            assert self.headers["Authorization"] == "Bearer s3cret"
            if self.headers["Content-Type"].startswith("application/cloudevents-batch+json"):
                events = [JSONFormat().read(None, json.dumps(one)) for one in json.loads(body)]
            else:
                events = [http.from_http_event(http.HTTPMessage(dict(self.headers), body))]
            server.got += map(plain, events)
            server.sizes.append(len(events))
            self.send_response(server.statuses.pop(0) if server.statuses else 202)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.got, server.sizes, server.statuses = [], [], []
        monkeypatch.setenv("HOOK", f"http://127.0.0.1:{server.server_port}/s3cret")
        monkeypatch.setenv("TOKEN", "s3cret")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def plain(event):
    return event.get_attributes() | {"data": event.get_data()}


def logged(path="log/events.jsonl"):
    return [plain(JSONFormat().read(None, line)) for line in Path(path).read_text().splitlines()]


def consumed(cluster, topic):
    consumer = Consumer({"bootstrap.servers": cluster.hosts, "group.id": "test", "enable.partition.eof": True})
    partitions = consumer.list_topics(topic, timeout=10).topics[topic].partitions
    consumer.assign([TopicPartition(topic, number, 0) for number in partitions])
    events, unread = [], len(partitions)
    while unread:
        if (message := consumer.poll(10)).error():
            unread -= 1
        else:
            event = kafka.from_kafka_event(kafka.KafkaMessage(dict(message.headers()), message.key(), message.value()))
            assert (message.partition(), message.key().decode()) == (0, event.get_extension("partitionkey"))
            events.append(plain(event))
    consumer.close()
    return events


def ids(events):
    return [event["id"] for event in events]


def without_repeats(events):
    return list({event["id"]: event for event in events}.values())


def kinds(events):
    return [event["data"]["kind"] for event in events if event["type"] == "lakecat.commit"]


def assert_is_the_whole_history(events, catalog):
    sequences = [event["sequence"] for event in events]
    assert (sequences, len(set(ids(events)))) == (sorted(set(sequences)), len(events))
    changes = (event["data"] for event in events if event["type"] == "lakecat.change")
    stored = rows(catalog, f"SELECT {CHANGE.replace('commit_id', 'commit_id::VARCHAR')} FROM changes")
    assert Counter(tuple(one[name] for name in CHANGE.split(", ")) for one in changes) == Counter(stored)
    commits = [event["id"] for event in events if event["type"] == "lakecat.commit"]
    until = "SELECT max(committed_at) FROM commits WHERE command != 'notify'"
    query = f"SELECT commit_id::VARCHAR FROM commits WHERE committed_at <= ({until}) ORDER BY committed_at"
    assert commits == values(catalog, query)


@prebuilt
def crawled(catalog, lake):
    lake.write("a.parquet")
    lake.write("b.parquet", "x")
    catalog.crawl(lake)
    catalog.set("a", owner="ana", tags=["gold", "open"])


def test_each_kind_of_channel_gets_the_same_events_once_and_in_order(crawled, receiver, monkeypatch):
    cluster = Cluster()
    monkeypatch.setenv("BROKER", cluster.hosts)
    monkeypatch.setattr(backlog, "_FACTS_IN_A_PAGE", 20)
    monkeypatch.setattr(backlog, "_COMMITS_IN_A_PAGE", 2)
    apply(crawled, """channels:
        siem: {type: jsonl, path: log/events.jsonl, since: start}
        bus: {type: kafka, url: "kafka://${BROKER}/audit?compression.type=zstd", since: start}
        hook: {type: webhook, url: "${HOOK}", token: "${TOKEN}", events: [changes, findings], since: 2020-01-01}""")  # fmt: skip
    total = f"{value(crawled, 'SELECT count(*) FROM changes')} changes, 3 commits"
    planned = [(one["event"], one["message"]) for one in run_json("notify", "--dry-run") if one["channel"] == "siem"]
    assert (planned[0], planned[1][0], receiver.got, Path("log").exists()) == (("changes", total), "opened", [], False)
    assert f"siem: {total}\n" in run("notify").stdout

    commits = value(crawled, "SELECT count(*) FROM commits")
    assert run("notify").stdout == "Nothing was sent.\n"
    assert value(crawled, "SELECT count(*) FROM commits") == commits

    crawled.set("b", owner="bo")
    crawled.notify()
    events = logged()
    assert_is_the_whole_history(events, crawled)
    assert [one["type"] for one in events[-3:]] == ["lakecat.change", "lakecat.commit", "lakecat.finding.cleared"]
    change, commit, finding = events[-3:]
    assert (change["subject"], change["data"]["new_value"], finding["data"]["rule"]) == ("lake/b", "bo", "no_owner")
    assert change["time"] == value(crawled, "SELECT committed_at FROM commits WHERE commit_id = ?", commit["id"])
    assert set(commit["data"]) == {"kind", *crawled.sql("FROM commits").columns}
    for others in (receiver.got, consumed(cluster, "audit")):
        assert [one for one in others if "finding" not in one["type"]] == [
            one for one in events if "finding" not in one["type"]
        ]
        assert [one["sequence"] for one in others] == [one["sequence"] for one in events]
    assert "s3cret" not in everything_stored(crawled) + Path("log/events.jsonl").read_text()


def test_a_failure_midway_stops_the_channel_and_the_next_run_goes_on_from_there(crawled, receiver):
    apply(crawled, HOOK.replace("changes%s", "[changes, findings], since: start, batch_size: 4"))
    receiver.statuses += [200, 200, 503]
    result = run("notify", status=3)
    assert ("hook: 8 changes, 0 commits" in result.stdout, "answered 503" in result.stderr) == (True, True)
    assert (receiver.sizes, "s3cret" in result.output) == ([4, 4, 4], False)
    run("notify")
    assert ids(receiver.got[8:12]) == ids(receiver.got[12:16])
    assert len(receiver.got) == len(without_repeats(receiver.got)) + 4
    assert_is_the_whole_history(without_repeats(receiver.got), crawled)


def test_a_kill_costs_only_what_was_sent_since_the_last_save(crawled, receiver, monkeypatch):
    apply(crawled, HOOK % ", since: start, batch_size: 10")
    save, saves = streams.save_positions, []

    def killed_at_the_second(*arguments):
        if saves:
            raise SystemExit
        saves.append(save(*arguments))

    with monkeypatch.context() as patch:
        patch.setattr(streams, "_SAVE_EVERY_SECONDS", 0)
        patch.setattr(streams, "save_positions", killed_at_the_second)
        with pytest.raises(SystemExit):
            crawled.notify()
    crawled.notify()
    assert ids(receiver.got[10:20]) == ids(receiver.got[20:30])
    assert_is_the_whole_history(receiver.got[:10] + receiver.got[20:], crawled)


def test_two_at_once_send_each_event_once(crawled, receiver):
    apply(crawled, HOOK % ", since: start")
    with ThreadPoolExecutor() as threads:
        reports = list(threads.map(lambda _: lakecat.open(crawled.path).notify(), range(2)))
    assert sorted(len(report.streams) for report in reports) == [0, 1]
    assert_is_the_whole_history(receiver.got, crawled)


def test_an_edit_need_not_wait_for_a_channel_and_is_sent_next_time(crawled, receiver, monkeypatch):
    apply(crawled, HOOK % ", since: start, batch_size: 1000")
    post = sinks.post
    with monkeypatch.context() as patch:
        patch.setattr(swap, "WRITER_WAIT_SECONDS", 0)
        patch.setattr(sinks, "post", lambda *given: (lakecat.open(crawled.path).set("b", owner="bo"), post(*given)))
        crawled.notify()
    assert crawled.notify().streams == (("hook", 1, 1, None),)
    assert_is_the_whole_history(receiver.got, crawled)


def test_a_channel_starts_when_it_is_declared_and_keeps_its_place_under_another_name_or_address(crawled, receiver):
    def sent_after(project):
        receiver.got.clear()
        apply(crawled, project)
        crawled.notify()
        return kinds(receiver.got)

    apply(crawled, HOOK % "")
    renamed = (HOOK % "").replace("hook:", "audit:")
    assert sent_after(renamed) == ["apply", "apply"]
    apply(crawled, "channels: {}")
    assert sent_after(HOOK % "") == ["notify", "apply", "apply"]
    moved = (HOOK % "").replace("${HOOK}", f"http://127.0.0.1:{receiver.server_port}/new")
    assert sent_after(moved) == ["notify", "apply"]
    sent_after(moved.replace("events:", "since: start, events:"))
    assert_is_the_whole_history(receiver.got, crawled)


def test_copies_that_merge_skip_nothing_whichever_of_them_sends(crawled, receiver):
    apply(crawled, (HOOK % "").replace("}}", "}, siem: {type: jsonl, path: '${LOG}', events: changes}}"))
    other = lakecat.open(shutil.copy(crawled.path, "other.duckdb"))
    other.set("b", owner="bo")
    crawled.set("a", owner="al")

    def notify(catalog):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("LOG", f"{catalog.path.stem}.jsonl")
            return {one.channel: (one.changes, one.commits) for one in catalog.notify().streams}

    notify(crawled)
    other.merge(crawled.path)
    sent = len(receiver.got)
    with pytest.raises(lakecat.IncompleteNotifyError, match=r"(?s)lakecat accept hook.*lakecat accept siem"):
        notify(other)
    assert (len(receiver.got), Path("other.jsonl").exists()) == (sent, False)
    assert [one.address for one in other.accept("hook", "siem")] == ["${HOOK}", "${LOG}"]
    notify(other)
    owners = [one["data"]["new_value"] for one in without_repeats(receiver.got) if one["data"].get("dataset")]
    assert owners == ["al", "bo"]

    # The webhook has had the other's commits, and this machine's file has not.
    crawled.merge(other.path)
    assert notify(crawled) == {"siem": (1, 3)}
    assert set(ids(logged("catalog.jsonl"))) == set(ids(receiver.got))

    runner = lakecat.open("runner.duckdb")
    runner.merge(crawled.path)
    assert [one.channel for one in runner.notify(dry_run=True).streams] == ["siem"]


def test_a_purge_and_a_trim_are_sent_and_move_no_position(crawled, receiver):
    apply(crawled, HOOK % ", since: start, batch_size: 6")
    receiver.statuses += [200, 200, 500]
    run("notify", status=3)
    del receiver.got[12:]
    purged, id_ = next((one["subject"], one["data"]["dataset_id"]) for one in receiver.got if "subject" in one)
    crawled.purge(purged)
    crawled.notify()
    assert purged not in json.dumps(receiver.got[12:], default=str)
    tombstone, commit = (one["data"] for one in receiver.got[-2:])
    assert (tombstone["attribute"], commit["command"]) == (f"tombstone {id_}", "forget --purge")
    assert_is_the_whole_history([one for one in receiver.got if one.get("subject") != purged], crawled)

    receiver.got.clear()
    crawled.set({"lake/a": "b", "lake/b": "a"}[purged], owner="cy")
    with pytest.warns(UserWarning, match="The channel hook was behind"):
        crawled.trim_history(datetime.now(UTC))
    crawled.notify()
    assert kinds(receiver.got) == ["notify", "set", "forget"]
    head = receiver.got[-1]["data"]["hash"]
    assert len(head) == 64
    crawled.verify_history(head=head)


def test_a_finding_has_the_same_id_when_it_is_repeated_and_another_when_it_opens_again(crawled, receiver):
    apply(crawled, HOOK.replace("changes%s", "findings"))
    receiver.statuses.append(500)
    run("notify", status=3)
    run("notify")
    crawled.set("b", owner="bo")
    crawled.notify()
    crawled.unset("b", owner=True)
    crawled.trim_history(datetime.now(UTC))
    crawled.notify()
    assert [one["type"].rpartition(".")[2] for one in receiver.got] == ["opened", "opened", "cleared", "opened"]
    assert [ids(receiver.got).index(id_) for id_ in ids(receiver.got)] == [0, 0, 2, 3]


def test_a_round_sends_the_changes(crawled):
    apply(crawled, f"run: {{profile: false}}\n{SIEM}")
    [step] = [one for one in run_json("run") if one["step"] == "notify"]
    assert (step["message"], kinds(logged())) == ("changes: 2, commits: 2", ["apply", "crawl"])


SOURCE = EventSource("urn:uuid:0", datetime(2027, 1, 1, tzinfo=UTC))


def event_with(**row):
    return SOURCE.history_event(Place(SOURCE.news_until, "0"), {"commit_id": "c", **row})


def test_no_text_can_forge_a_line_or_break_an_attribute():
    text = 'a\n{"type":"lakecat.commit"}\r\x85\u2028\x1e\x1b\uffffé'
    json_lines.append_lines(Path("a.jsonl"), [event_with(dataset=text, new_value=text)])
    [event] = logged("a.jsonl")
    assert event["data"]["new_value"] == text
    assert event["subject"] == 'a\ufffd{"type":"lakecat.commit"}\ufffd\ufffd\u2028\ufffd\ufffd\ufffdé'


def test_an_event_that_a_broker_would_refuse_is_cut_and_says_so():
    data = json.loads(event_with(old_value="x" * 100, new_value="é" * 200_000))["data"]
    assert (data["truncated"], data["old_value"], data["new_value"]) == (["new_value"], "x" * 100, "é" * 10_000)


def test_a_batch_is_at_most_a_megabyte(receiver):
    channel = {"type": "webhook", "url": "${HOOK}", "token": "${TOKEN}", "batch_size": 100}
    events = [(number, event_with(new_value="x" * 400_000)) for number in range(5)]
    assert list(sinks.deliver(channel, SOURCE, events)) == [[0, 1], [2, 3], [4]]


def test_the_file_survives_a_torn_line_and_rotation(monkeypatch):
    path = Path("events.jsonl")
    path.write_bytes(b'{"n":0}\n{"n')
    json_lines.append_lines(path, [b'{"n":1}'])
    assert path.read_bytes() == b'{"n":0}\n{"n\n{"n":1}\n'

    def rotate_once(_):
        monkeypatch.undo()
        path.rename(path.with_suffix(".1"))

    path = path.absolute()
    monkeypatch.setattr(os, "fsync", rotate_once)
    json_lines.append_lines(path, [b'{"n":2}'])
    assert path.read_bytes() == b'{"n":2}\n'


FAILURES = {
    "a folder": ({"type": "jsonl", "path": "."}, "not a regular file"),
    "another kind of file": ({"type": "jsonl", "path": "notes.txt"}, "something other than JSON Lines"),
    "below a file": ({"type": "jsonl", "path": "notes.txt/a.jsonl"}, "Cannot append to notes.txt/a.jsonl"),
    "no variable": ({"type": "jsonl", "path": "${NOWHERE}/a"}, r"\${NOWHERE}, which is not set"),
    "no topic": ({"type": "kafka", "url": "${BARE}"}, "kafka://host:9092/topic"),
    "no password": ({"type": "kafka", "url": "kafka://me:${NOWHERE}@${BROKER}/t"}, "not set"),
    "a setting that runs code": ({"type": "kafka", "url": "kafka://${BROKER}/t?plugin.library.paths=x"}, "run code"),
    "weaker acks": ({"type": "kafka", "url": "kafka://${BROKER}/t?acks=0"}, "no setting 'acks'"),
    "a secret in an error": ({"type": "kafka", "url": "${SECRET_URL}"}, "cannot be used"),
    "too large": ({"type": "kafka", "url": "kafka://${BROKER}/t?message.max.bytes=1000"}, "too large"),
}


@pytest.mark.parametrize(("channel", "message"), FAILURES.values(), ids=FAILURES)
def test_a_failure_names_its_cause(channel, message, monkeypatch):
    cluster = Cluster()
    monkeypatch.setenv("BROKER", cluster.hosts)
    monkeypatch.setenv("BARE", cluster.uri)
    monkeypatch.setenv("SECRET_URL", f"kafka://me:s3cret@{cluster.hosts}/t?security.protocol=s3cret")
    Path("notes.txt").write_text("Mine.")
    with pytest.raises(sinks.DeliveryError, match=message) as error:
        list(sinks.deliver(channel, SOURCE, [(0, event_with(new_value="x" * 2000))]))
    assert ("s3cret" in str(error.value), Path("notes.txt").read_text()) == (False, "Mine.")


def test_a_broker_that_goes_away_midway_is_a_failure():
    cluster = Cluster()
    channel = {"type": "kafka", "url": f"{cluster.uri}/t?message.timeout.ms=3000"}
    batches = sinks.deliver(channel, SOURCE, [(number, event_with(new_value="x" * 600_000)) for number in range(3)])
    assert next(batches) == [0]
    cluster.stop()
    with pytest.raises(sinks.DeliveryError, match=r"Cannot write to kafka://.*/t"):
        next(batches)


MISTAKES = {
    "no path": ({"type": "jsonl"}, "needs `path`"),
    "a URL as a path": ({"type": "jsonl", "path": "s3://logs/a.jsonl"}, "not a URL"),
    "no topic": ({"type": "kafka", "url": "kafka://broker"}, "kafka://host:9092/topic"),
    "another scheme": ({"type": "kafka", "url": "https://broker/t"}, "kafka://host:9092/topic"),
    "a password": ({"type": "kafka", "url": "kafka://me:s3cret@broker/t"}, "Name a variable"),
    "a secret setting": ({"type": "kafka", "url": "kafka://broker/t?ssl.key.password=s3cret"}, "Name a variable"),
    "a token": ({"type": "kafka", "url": "kafka://broker/t", "token": "${T}"}, "takes no `token`"),
    "changes to Slack": ({"type": "slack", "url": "${U}", "events": "changes"}, "takes no `events`"),
    "unknown events": ({"type": "jsonl", "path": "a", "events": ["commits"]}, "'changes' or 'findings'"),
    "no events": ({"type": "jsonl", "path": "a", "events": []}, "at least 1"),
    "batches of plain JSON": ({"type": "webhook", "url": "${U}", "batch_size": 5}, "is for CloudEvents"),
    "since without changes": ({"type": "webhook", "url": "${U}", "since": "start"}, "has `changes`"),
    "no time": ({"type": "jsonl", "path": "a", "since": "beginning"}, "write `start`"),
    "filtered changes": ({"type": "jsonl", "path": "a", "events": "changes", "owners": "ana"}, "never filtered"),
}


@pytest.mark.parametrize(("channel", "message"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_in_a_channel_is_refused(channel, message):
    with pytest.raises(ValidationError, match=message):
        Channel.model_validate(channel)


def test_a_channel_of_findings_is_stored_as_before_and_so_stays_accepted():
    assert Channel(type="webhook", url="${U}").body() == {"type": "webhook", "url": "${U}", "severity": "warning"}
