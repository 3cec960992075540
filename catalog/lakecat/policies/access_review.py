"""`lakecat policy review`: lists the view `access_review`, and records a steward's sign-off of it."""

import json
from collections.abc import Sequence

from duckdb import DuckDBPyRelation

from lakecat.declarations.store import PERSON, Declaration, declaration_rows
from lakecat.errors import ForbiddenError, InputError
from lakecat.inventory.names import resolve
from lakecat.store import schema
from lakecat.store.commit import Commit
from lakecat.store.commit_kinds import CommitKind, current_actor
from lakecat.store.file import CatalogFile
from lakecat.store.format import Connection, literal
from lakecat.values import nearest

# Whom a person stands for, just as when they give a grant.
_OWN_NAMES = """SELECT unnest(list_concat([principal, email], teams)) FROM lakecat_store.principal
    WHERE principal_kind = 'user' AND ? IN (principal, email)"""
_STEWARDS = "SELECT steward FROM lakecat_store.accountable UNION SELECT steward FROM domains"
_CHOSEN = "FROM access_review WHERE {} ORDER BY steward NULLS FIRST, dataset, principal_kind = 'role', principal"
# DuckDB pushes no filter into the view, which would decide for each person and each dataset first.
_NARROW = """SET VARIABLE lakecat_reviewed =
    (SELECT coalesce(list(dataset_id), []) FROM lakecat_store.accountable WHERE {})"""
# sql/views/private/signed_access.sql reads this back.
_ACCESS = """
    SELECT dataset, dataset_id, to_json(coalesce(list(
        {'principal': principal, 'clear_columns': clear_columns, 'masked_columns': masked_columns,
            'conditions': conditions, 'last_day': last_day} ORDER BY principal
    ) FILTER (access != 'none' OR last_day IS NOT NULL), []))::VARCHAR
    FROM access_review JOIN lakecat_store.valid_name USING (dataset)
    WHERE list_contains(?, steward)
    GROUP BY dataset, dataset_id
    ORDER BY dataset"""
_DOMAINS = "SELECT name FROM domains WHERE list_contains(?, steward) ORDER BY name"


def review(cursor: Connection, datasets: Sequence[str], steward: str | None) -> DuckDBPyRelation:
    require_whole_catalog(cursor)
    chosen = {"dataset": [resolve(cursor, text).name for text in datasets]}
    chosen["steward"] = [] if steward is None else _stewards(cursor, steward)
    tests = (f"{column} IN ({', '.join(map(literal, names))})" for column, names in chosen.items() if names)
    if condition := " AND ".join(tests):
        cursor.execute(_NARROW.format(condition))
    return cursor.sql(_CHOSEN.format(condition or "true"))


def sign_off(file: CatalogFile, by: str | None, steward: str | None) -> list[str]:
    require_whole_catalog(file.read())
    by = (by or current_actor() or "").strip()
    words = ["review", "--sign-off", "--by", by, *(["--steward", steward] if steward else [])]
    with file.write(CommitKind.POLICY, *words) as commit:
        stewards = _signable(commit.connection, by, steward)
        signature = {"by": by, "at": commit.committed_at.isoformat()}
        commit.rows(_NARROW.format("list_contains(?, steward)"), [stewards])
        datasets = {
            name: {**signature, "id": id_, "access": json.loads(access)}
            for name, id_, access in commit.rows(_ACCESS, [stewards])
        }
        commit.rows("RESET VARIABLE lakecat_reviewed")
        domains = {name: signature for (name,) in commit.rows(_DOMAINS, [stewards])}
        if not datasets and not domains:
            raise InputError(f"There is nothing for {by} to sign: none of their datasets is sensitive or has a grant.")
        _record(commit, "access_review", datasets)
        _record(commit, "domain_review", domains)
    return list(datasets)


def require_whole_catalog(cursor: Connection) -> None:
    if cursor.execute("FROM lakecat_store.blind_role_copy").fetchall():
        raise InputError("This is a role's copy, which has no people or policies. Use the catalog it was made from.")


def _own_names(cursor: Connection, person: str) -> set[str]:
    return {person, *(name for (name,) in cursor.execute(_OWN_NAMES, [person]).fetchall())}


def _stewards(cursor: Connection, person: str) -> list[str]:
    """Each way in which the person, or a team of theirs, is named as a steward."""
    known = {name for (name,) in cursor.execute(_STEWARDS).fetchall() if name}
    if not (found := known & _own_names(cursor, person)):
        raise InputError(f"{person!r} is the steward of no domain and no dataset. {nearest(person, known)}")
    return sorted(found)


def _signable(cursor: Connection, by: str, steward: str | None) -> list[str]:
    if steward is None:
        try:
            return _stewards(cursor, by)
        except InputError as error:
            raise ForbiddenError(f"Only a steward can sign a review off; see --by. {error}") from None
    if not (found := _own_names(cursor, by).intersection(_stewards(cursor, steward))):
        raise ForbiddenError(f"Only {steward} can sign that review off, and not {by!r}. See --by.")
    return sorted(found)


def _record(commit: Commit, kind: str, bodies: dict[str, dict[str, str]]) -> None:
    rows = declaration_rows((Declaration(kind, name, body) for name, body in bodies.items()), PERSON)
    commit.sync(schema.DECLARATION, {"kind": kind, "name": list(bodies), "reporter": PERSON}, rows)
