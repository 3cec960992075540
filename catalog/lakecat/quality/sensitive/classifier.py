"""Classifies the columns of the datasets that a commit has changed, and tags those that it is confident of.

It comes after all that declares, so that it knows which tags have been rejected.
"""

from collections import defaultdict
from collections.abc import Iterable

from lakecat.quality.sensitive import by_name
from lakecat.quality.sensitive.by_name import CONFIDENT, Guess
from lakecat.store import schema
from lakecat.store.commit import Commit, Rows

_REPORTER = "classifier"
_CHANGED = """
    SELECT dataset_id FROM lakecat_store.field WHERE greatest(valid_from, valid_to) >= $since
    UNION SELECT dataset_id FROM lakecat_store.dataset WHERE greatest(valid_from, valid_to) >= $since
    UNION SELECT dataset_id FROM lakecat_store.sampled_class WHERE greatest(valid_from, valid_to) >= $since
    UNION SELECT unnest([dataset_id, primary_id]) FROM lakecat_store.sibling
    WHERE greatest(valid_from, valid_to) >= $since AND primary_id IS NOT NULL
    UNION
    SELECT coalesce(resolution.dataset_id, said.dataset_id)
    FROM lakecat_store.statement AS said
    LEFT JOIN lakecat_store.valid_resolution AS resolution ON resolution.ref = said.dataset_id
    WHERE attribute = 'rejected_tag' AND greatest(said.valid_from, said.valid_to) >= $since"""
_REJECTED = "SELECT dataset_id, column_name, value FROM lakecat_store.valid_statement WHERE attribute = 'rejected_tag'"
_LIKELY = """
    SELECT dataset_id, dataset.name, column_name, data_type
    FROM lakecat_store.field JOIN lakecat_store.dataset USING (dataset_id)
    WHERE field.valid_to IS NULL AND dataset.valid_to IS NULL AND source_id IS NOT NULL
        AND dataset_id IN (SELECT unnest(?::BIGINT[])) AND regexp_matches(column_name, ?)"""
_SAMPLED = """
    SELECT field.dataset_id, field.column_name, tag, confidence, reason
    FROM lakecat_store.sampled_class AS sampled LEFT JOIN lakecat_store.valid_sibling USING (dataset_id)
    JOIN lakecat_store.field ON field.dataset_id = coalesce(primary_id, sampled.dataset_id)
        AND lower(field.column_name) = lower(sampled.column_name)
        AND (primary_id IS NOT NULL OR field.column_name = sampled.column_name)
    WHERE sampled.valid_to IS NULL AND field.valid_to IS NULL AND field.dataset_id IN (SELECT unnest(?::BIGINT[]))
    ORDER BY primary_id NULLS LAST"""
# A shop has a phone and an address too, but none of these.
_OF_PEOPLE_ALONE = ("pii:name", "pii:birth_date", "pii:national_id")


def named(dataset: str, columns: Iterable[tuple[str, str | None]]) -> tuple[dict[str, Guess], bool]:
    """What the names of a dataset's columns suggest, and whether the dataset is about people."""
    found = {column: both for column, data_type in columns if (both := by_name.guesses(column, data_type))}
    is_named_so = bool(found) and by_name.is_about_people(dataset)
    has_people = any(one.tag in _OF_PEOPLE_ALONE and one.confidence >= CONFIDENT for one, _ in found.values())
    # Beside `customer_name`, a plain `name` is that of something else.
    chosen = {name: both[is_named_so or (has_people and both[0].tag != "pii:name")] for name, both in found.items()}
    return {name: guess for name, guess in chosen.items() if guess.confidence}, is_named_so or has_people


def classify(commit: Commit) -> None:
    if not (since := commit.changes_since(schema.FIELD, schema.DATASET, schema.SAMPLED_CLASS, schema.ANNOTATION)):
        return
    if not (ids := [id_ for (id_,) in commit.rows(_CHANGED, {"since": since})]):
        return
    columns = defaultdict(list)
    for id_, dataset, column, data_type in commit.rows(_LIKELY, [ids, by_name.LIKELY_NAME]):
        columns[id_, dataset].append((column, data_type))
    found = {
        (id_, column, guess.tag): ("name", *guess[1:])
        for (id_, dataset), own in columns.items()
        for column, guess in named(dataset, own)[0].items()
    }
    found |= {row[:3]: ("values", *row[3:]) for row in commit.rows(_SAMPLED, [ids])}
    rows = Rows("dataset_id, column_name, tag, basis, confidence, reason", (key + rest for key, rest in found.items()))
    commit.sync(schema.CLASSIFICATION, {"dataset_id": ids}, rows)
    rejected = set(commit.rows(_REJECTED)) if found else set()
    tags = (
        (id_, column, "tag", tag, "inferred", _REPORTER, tag)
        for (id_, column, tag), (_, confidence, _) in found.items()
        if float(confidence) >= CONFIDENT and (id_, column, tag) not in rejected
    )
    commit.sync(
        schema.ANNOTATION,
        {"dataset_id": ids, "origin": "inferred", "reporter": _REPORTER},
        Rows("dataset_id, column_name, attribute, item, origin, reporter, value", tags),
    )
