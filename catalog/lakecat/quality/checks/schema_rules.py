"""Whether a promised column is there, and of the promised type."""

import re
from functools import cache

import duckdb

from lakecat.quality.checks.measurer import Field, Measurer
from lakecat.quality.checks.rule import Judge, NotRunError, Verdict, none_of, not_run
from lakecat.quality.contracts.standard import Property
from lakecat.quality.contracts.types import is_as_named, likely_type, logical_type, satisfies, settled_type
from lakecat_crawlers.common.duck_types import NULL_TYPE, is_number
from lakecat_crawlers.formats import traits_of

_ABSENT = Verdict("failed", "The column is absent.")
_PRESENT = Verdict("passed", "The column is there.")


def located(measurer: Measurer, parent: Field | None, name: str | None) -> tuple[Field | None, Verdict]:
    """A column, a member of `parent`, or with no name its items."""
    field = None
    if parent is None:
        try:
            field = measurer.top(name or "")
        except NotRunError:
            return None, _ABSENT
    elif parent.data_type in (None, "JSON", "VARIANT") or re.fullmatch(r"MAP\(.*\)", str(parent.data_type)):
        return None, not_run(f"{parent.name} has no fixed fields to test. Use a SQL rule")
    elif name is None:
        return (parent.items(), _PRESENT) if logical_type(parent.data_type) == "array" else (None, _ABSENT)
    elif logical_type(parent.data_type) == "array":
        return located(measurer, parent.items(), name)
    elif str(parent.data_type).startswith("STRUCT"):
        members = duckdb.sqltype(str(parent.data_type)).children
        field = next((parent.member(own, str(kind)) for own, kind in members if own.lower() == name.lower()), None)
    if field and any(column.name == field.name and not column.is_written for column in measurer.stored.columns):
        return field, Verdict("failed", "The column is absent from the newest files.")
    return field, _PRESENT if field else _ABSENT


def of_type(measurer: Measurer, field: Field, part: Property, api_version: str) -> Judge:
    record = next((column for column in measurer.stored.columns if column.name == field.name), None)
    native, newest = (record.native_type, record.written_type) if record else (None, None)

    def judge() -> Verdict:
        if traits_of(measurer.stored.format).infers_types and _could_be(field.data_type, part, api_version):
            return Verdict("passed", f"Its values are {field.data_type}.")
        verdict = _verdict(field.data_type, native, part, api_version)
        of_newest = _verdict(newest, None, part, api_version) if newest else verdict
        if of_newest.status == "failed" and verdict.status != "failed":
            return of_newest._replace(message=f"In the newest files: {of_newest.message}")
        if verdict.status == "passed" and not traits_of(measurer.stored.format).has_typed_columns and strays():
            return none_of(strays, f"whose value is not {field.data_type}")()
        return verdict

    @cache
    def strays() -> int:
        """SQLite lets any column hold any value."""
        if not (measurer.database and is_number(field.data_type)):
            return 0
        kinds = "'null', 'integer'" + ", 'real'" * (logical_type(field.data_type) == "number")
        column, table = measurer.database.engine.quoted(field.name), measurer.database.sql_name
        return int(
            measurer.database.rows(f"SELECT count(*) FROM {table} WHERE typeof({column}) NOT IN ({kinds})")[0][0]
        )

    return judge


def _could_be(inferred: str | None, part: Property, api_version: str) -> bool:
    """Text has no widths, and a string may look like a number or a date."""
    promised, kind = part.logical_type or logical_type(likely_type(part.physical_type)), logical_type(inferred)
    if not (inferred and promised and kind) or kind in ("array", "object"):
        return False
    is_midnight = (kind, promised) == ("date", "timestamp")
    return promised == "string" or is_midnight or satisfies(inferred, promised, api_version)


def _verdict(data_type: str | None, native: str | None, part: Property, api_version: str) -> Verdict:
    """A type of the right kind and the wrong width only warns, since `int` is 64 bits in some engines."""
    physical, logical = part.physical_type, part.logical_type
    is_named = is_as_named(physical, data_type, native)
    if data_type is None or data_type == NULL_TYPE:
        return Verdict("passed", f"It is {native}.") if is_named else not_run("The column's type is not known")
    found, kind = f"It is {data_type}", logical_type(data_type)
    # Tools write `object` for a type that they do not know, and the standard has none for bytes.
    is_excused = is_named and (logical == "object" or kind is None)
    if logical and not is_excused and not satisfies(data_type, logical, api_version):
        return Verdict("failed", f"{found}, not {logical}.")
    if is_named or not physical:
        return Verdict("passed", f"{found}.")
    if not (likely := likely_type(physical)):
        return Verdict("passed", f"{found}.") if logical else not_run(f"{found}, and lakecat knows no type {physical}")
    is_loose_fit = settled_type(physical) is None and satisfies(data_type, logical_type(likely) or "")
    if is_loose_fit or {likely, data_type} == {"BLOB", "GEOMETRY"}:
        return Verdict("passed", f"{found}.")
    is_alike = logical_type(likely) == kind and ("DECIMAL" in likely) == ("DECIMAL" in data_type)
    return Verdict("warning" if is_alike else "failed", f"{found}, not {physical}.")
