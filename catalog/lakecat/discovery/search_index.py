"""Keeps the search index up to date at the end of a write, for just the datasets that the write has touched."""

from contextlib import nullcontext
from math import ceil

from lakecat.attributes import ATTRIBUTES
from lakecat.store import schema
from lakecat.store.commit import Commit, Query
from lakecat.store.focus import focused
from lakecat.store.format import sql_text
from lakecat.store.sealer import EPOCH

_WORDS = (schema.DATASET, schema.FIELD, schema.ANNOTATION, schema.DECLARATION, schema.RESOLUTION, schema.FILE)
_NUMBERS = (schema.MEASURE, schema.EXTENT, schema.FLOW, schema.QUERY_RUN)
_ARRIVALS = (schema.DATASET, schema.ARRIVAL, schema.RESOLUTION, schema.RUN_EVENT, schema.RUN_DATASET, schema.VIEW_INPUT)
_SOURCE_CHECKS = (schema.CRAWL_RUN, schema.INGEST_RUN)
# The label under which each attribute's words are indexed. An entity counts as a term.
_SEARCHED = {one.name: one.searched_as for one in ATTRIBUTES if one.searched_as} | {"entity": "term"}
# A focus is a list that each row is compared with.
_MOST_IN_FOCUS = 50
# The words of this many datasets fit in the memory that a large crawl's commit has.
DATASETS_AT_ONCE = 20_000

_ANY_OUTDATED = "FROM lakecat_store.search_entry WHERE is_outdated LIMIT 1"
_TERMS = """SELECT bool_or(valid_to IS NULL), bool_or(greatest(valid_from, valid_to) >= ?)
    FROM lakecat_store.declaration WHERE kind = 'term'"""
_ADD_SUBJECTS = """
    DELETE FROM temp.search_subject WHERE dataset_id IN (SELECT dataset_id FROM temp.search_reworded);
    INSERT INTO temp.search_subject FROM temp.search_reworded"""
_DROPPED_POSTINGS = """
    CREATE OR REPLACE TEMP TABLE search_dropped AS
    SELECT word_id, entry FROM lakecat_store.search_posting WHERE entry IN (
        SELECT entry FROM lakecat_store.search_entry JOIN temp.search_subject USING (dataset_id) WHERE is_reworded
    )"""
_NEW_WORDS = """
    SELECT
        (SELECT coalesce(max(word_id), 0) FROM lakecat_store.search_word) + row_number() OVER (ORDER BY word)
            AS word_id,
        word
    FROM (SELECT DISTINCT word FROM temp.search_said) ANTI JOIN lakecat_store.search_word USING (word)
    ORDER BY word"""
# In this order they take least room, and a search can skip most of them.
_NEW_POSTINGS = """
    SELECT word_id, entry, place FROM temp.search_said JOIN lakecat_store.search_word USING (word)
    ORDER BY word_id, entry"""
_UNUSED_WORDS = "SELECT word_id FROM temp.search_dropped ANTI JOIN lakecat_store.search_posting USING (word_id)"
_SET_DEADLINES = """due_at = new.due_at, late_at = new.late_at, stale_at = new.stale_at, is_empty_run = new.is_empty_run
    FROM ({deadlines}) AS new
    WHERE new.dataset_id = stored.dataset_id AND (
        [new.due_at, new.late_at, new.stale_at] IS DISTINCT FROM [stored.due_at, stored.late_at, stored.stale_at]
        OR new.is_empty_run != stored.is_empty_run
    )"""
_EXPECTATIONS = """
    WITH said AS (
        SELECT dataset_id FROM lakecat_store.statement
        WHERE attribute IN ('expect', 'stale_below', 'freshness_column') AND greatest(valid_from, valid_to) >= '{0}'
    ),
    changed AS (FROM said UNION SELECT dataset_id FROM lakecat_store.resolution WHERE ref IN (FROM said))
    FROM changed UNION SELECT dataset_id FROM lakecat_store.view_input WHERE input_id IN (FROM changed)"""
_IS_ANY_EXPECTED = """SELECT EXISTS (FROM lakecat_store.run_event)
    OR EXISTS (FROM lakecat_store.learned_interval WHERE seconds IS NOT NULL)
    OR EXISTS (FROM lakecat_store.statement WHERE attribute = 'expect')
    OR EXISTS (FROM lakecat_store.view_input JOIN lakecat_store.dataset AS input ON input_id = input.dataset_id
        WHERE status = 'missing')"""


def index(commit: Commit) -> None:
    if commit.is_erasing:
        commit.delete(schema.SEARCH_POSTING, "entry NOT IN (SELECT entry FROM lakecat_store.search_entry)")
        commit.delete(schema.SEARCH_WORD, "word_id NOT IN (SELECT word_id FROM lakecat_store.search_posting)")
    if commit.has_changed(*_WORDS, *_NUMBERS) or commit.rows(_ANY_OUTDATED):
        _update_entries(commit)
    if commit.has_changed(schema.ANNOTATION, *_ARRIVALS, *_SOURCE_CHECKS) and commit.rows(_IS_ANY_EXPECTED)[0][0]:
        _update_deadlines(commit)


def _update_entries(commit: Commit) -> None:
    # A purge rewords old rows in place.
    since = EPOCH if commit.is_erasing else commit.since
    _keep(commit, "search_subject", "search_subject", since=since)
    [(has_terms, has_new_terms)] = commit.rows(_TERMS, [since])
    if has_new_terms:
        _keep(commit, "search_reworded", "search_term_subject", since=since)
        commit.connection.execute(_ADD_SUBJECTS)
    [(count, is_reworded)] = commit.rows("SELECT count(*), bool_or(is_reworded) FROM temp.search_subject")
    if not count:
        return
    subjects = "SELECT dataset_id FROM temp.search_subject"
    with focused(commit.connection, subjects) if count <= _MOST_IN_FOCUS else nullcontext():
        _keep(commit, "search_new", "search_entry")
        if is_reworded:
            _find_words(commit, batches=ceil(count / DATASETS_AT_ONCE))
            if has_terms:
                _keep(commit, "search_said", "search_term")
            _replace_postings(commit)
    commit.delete(schema.SEARCH_ENTRY, f"dataset_id IN ({subjects})")
    commit.insert(schema.SEARCH_ENTRY, Query("FROM temp.search_new ORDER BY entry"))


def _find_words(commit: Commit, batches: int) -> None:
    values = {"attributes": [*_SEARCHED], "labels": [*_SEARCHED.values()], "batches": batches}
    _keep(commit, "search_said", "search_posting", **values, batch=0)
    for batch in range(1, batches):
        commit.rows(f"INSERT INTO temp.search_said {sql_text('derived/search_posting')}", values | {"batch": batch})


def _replace_postings(commit: Commit) -> None:
    commit.rows(_DROPPED_POSTINGS)
    commit.delete(schema.SEARCH_POSTING, "entry IN (SELECT entry FROM temp.search_dropped)")
    commit.insert(schema.SEARCH_WORD, Query(_NEW_WORDS))
    commit.insert(schema.SEARCH_POSTING, Query(_NEW_POSTINGS))
    commit.delete(schema.SEARCH_WORD, f"word_id IN ({_UNUSED_WORDS})")


def _update_deadlines(commit: Commit) -> None:
    """Arrivals and crawls can bear on any dataset. What someone says bears on that one, and on the views of it."""
    subjects = _EXPECTATIONS.format(commit.since.isoformat())
    is_wide = commit.has_changed(*_ARRIVALS, *_SOURCE_CHECKS)
    count = _MOST_IN_FOCUS + 1 if is_wide else commit.rows(f"SELECT count(*) FROM ({subjects})")[0][0]
    deadlines = sql_text("derived/search_deadline")
    if count > _MOST_IN_FOCUS:
        commit.update(schema.SEARCH_ENTRY, _SET_DEADLINES.format(deadlines=deadlines))
    elif count:
        with focused(commit.connection, subjects):
            own = f"FROM ({deadlines}) WHERE dataset_id IN ({subjects})"
            commit.update(schema.SEARCH_ENTRY, _SET_DEADLINES.format(deadlines=own))


def _keep(commit: Commit, table: str, query: str, **parameters: object) -> None:
    commit.connection.execute(f"CREATE OR REPLACE TEMP TABLE {table} AS {sql_text(f'derived/{query}')}", parameters)
