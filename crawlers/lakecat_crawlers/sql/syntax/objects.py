"""The simple forms of statements that create things other than tables and views, and yet pass rows on.

A stream, a synonym and their like become a view, since queries read them as they would one.
"""

from lakecat_crawlers.sql.dialects import Rules
from lakecat_crawlers.sql.records import StatementError
from lakecat_crawlers.sql.syntax.lexer import (
    Lexemes,
    bracket_end,
    find,
    items,
    key_at,
    listed,
    name_end,
    quoted_name,
    string,
    words,
)
from lakecat_crawlers.sql.syntax.transfers import (
    WHOLE_DATABASE,
    all_rows,
    name_at,
    option_values,
    query_start,
    rows_of_files,
)

# They may name tables, but take no rows from them.
_WITHOUT_ROWS = (
    *("INDEX", "STATISTICS", "PUBLICATION", "ROLE", "USER", "LOGIN", "GROUP", "PRIVILEGES", "AUTHORIZATION", "SHARE"),
    *("DATASHARE", "EXTENSION", "SEQUENCE", "CERTIFICATE", "KEY", "ASSEMBLY", "COLLATION", "CONVERSION", "CAST"),
    *("TRANSFORM", "OPERATOR", "DOMAIN", "AUDIT", "SECRET", "CONNECTION", "SERVER", "TAG", "PFILE", "SPFILE"),
)
_KINDS = (
    *(*_WITHOUT_ROWS, "STREAM", "SYNONYM", "SEMANTIC", "MODEL", "CORTEX", "DICTIONARY", "SCHEMA", "DATABASE"),
    "STAGE",
)
_LONGEST_HEAD = 5


def kind_of(statement: Lexemes) -> str:
    """What a CREATE or an ALTER is about, if it is a kind that is known here."""
    head = statement[:_LONGEST_HEAD]
    kind = find(head, (*_KINDS, "TABLE", "VIEW", "AS", "ON"))
    is_named = key_at(head, kind - 1) in ("PIPE", "FLOW", "SINK", "ALERT", "RULE", "POLICY")
    return key_at(head, kind) if key_at(head, kind) in _KINDS and not is_named else ""


def takes_no_rows(statement: Lexemes) -> bool:
    """A schema or a database may be mounted FROM a share."""
    return kind_of(statement) in (*_WITHOUT_ROWS, "SCHEMA", "DATABASE")


def create(statement: Lexemes, rules: Rules) -> list[Lexemes]:
    if not (kind := kind_of(statement)) or kind in _WITHOUT_ROWS:
        return []
    start = find(statement, (kind,)) + 1 + {"SEMANTIC": 1, "CORTEX": 2}.get(kind, 0)
    start += 3 * (key_at(statement, start) == "IF")
    name, rest = name_at(statement, start), statement[name_end(statement, start) :]
    if kind in ("SCHEMA", "DATABASE"):
        if key_at(rest, 0) == "CLONE":
            raise StatementError(WHOLE_DATABASE)
        if find(rest, ("CREATE",)) < len(rest) and find(rest, ("SELECT",)) < len(rest):
            raise StatementError("The views inside this CREATE SCHEMA are not traced. Create each by itself.")
        return []
    if kind == "STAGE":
        stage, url = string("@" + "".join(part.text for part in name)), option_values(rest, ("URL",))
        return [[*words("INSERT OVERWRITE DIRECTORY"), stage, *rows_of_files(url)]] if url else []
    query = _query(kind, rest, rules)
    return [[*words("CREATE VIEW"), *name, *words("AS"), *query]] if query else []


def _query(kind: str, rest: Lexemes, rules: Rules) -> Lexemes:
    if kind == "SEMANTIC" and key_at(rest, 0) == "TABLES":
        tables = [name_at(item, 2 * (key_at(item, 1) == "AS")) for item in items(rest, 1)]
        return all_rows(listed(tables))
    if kind == "DICTIONARY":
        return _dictionary_rows(rest, rules)
    if (start := query_start(rest)) < len(rest):
        return rest[start : bracket_end(rest, start)] if key_at(rest, start - 1) == "FROM" else rest[start:]
    if (start := find(rest, ("ON", "FOR", "FROM", "CLONE")) + 1) >= len(rest):
        return []
    if kind == "STREAM" and rest[start - 1].key == "ON":
        start = find(rest, ("TABLE", "VIEW", "STAGE"), start) + 1
    if rest[start - 1].key == "STAGE":
        stage = "@" + "".join(part.text for part in name_at(rest, start))
        return all_rows([rest[start]._replace(kind="stage", text=stage, key="")])
    return all_rows(name_at(rest, start))


def _dictionary_rows(rest: Lexemes, rules: Rules) -> Lexemes:
    """ClickHouse's `SOURCE(CLICKHOUSE(DB 'd' TABLE 't'))`. A table on another server is left to be reported."""
    source = find(rest, ("SOURCE",))
    if key_at(rest, source + 2) != "CLICKHOUSE":
        return []
    settings = rest[source + 4 : bracket_end(rest, source + 3) - 1]
    given = {key.key: value for key, value in zip(settings[::2], settings[1::2], strict=False)}
    if "QUERY" in given:
        raise StatementError("The query in the text of this dictionary's source is not traced.")
    if "TABLE" not in given or "HOST" in given:
        return []
    parts = [quoted_name(given[key].value, rules) for key in ("DB", "TABLE") if key in given]
    return all_rows([parts[0], *words("."), parts[1]] if parts[1:] else parts)
