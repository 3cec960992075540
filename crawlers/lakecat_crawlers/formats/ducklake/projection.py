"""SQL that turns rows as they were written into rows of a table's present columns, by the ids of their fields."""

from collections.abc import Mapping, Sequence
from typing import Any

from lakecat_crawlers.common.nested_columns import LIST, MAP, STRUCT, spelled
from lakecat_crawlers.formats.ducklake.fields import Field
from lakecat_crawlers.records.names import quoted
from lakecat_crawlers.rows.reader import held_as, literal


def projection(values: Sequence[str], written: Sequence[Field], wanted: Field, depth: int = 0) -> str:
    """`values` are the expressions of the `written` fields. A field that is not among those has been added since."""
    found = next((pair for pair in zip(values, written, strict=True) if pair[1].id == wanted.id), None)
    if found is None:
        return f"CAST({literal(wanted.initial_default)} AS {held_as(spelled(wanted))})"
    (value, old), item = found, f"item{depth}"

    def inner(expressions: Sequence[str], field: Field) -> str:
        return projection(expressions, old.children, field, depth + 1)

    if wanted.type == STRUCT:
        parts = [f"struct_extract_at({value}, {place})" for place in range(1, len(old.children) + 1)]
        packed = ", ".join(f"{quoted(field.name)} := {inner(parts, field)}" for field in wanted.children)
        return f"if({value} IS NULL, NULL, struct_pack({packed}))"
    if wanted.type == LIST:
        return f"list_transform({value}, lambda {item}: {inner([item], wanted.children[0])})"
    if wanted.type == MAP:
        pair = ", ".join(inner([f"{item}.key", f"{item}.value"], field) for field in wanted.children)
        return f"map_from_entries(list_transform(map_entries({value}), lambda {item}: row({pair})))"
    if wanted.type == "VARIANT":
        return f"if({value} IS NULL, NULL, {value}::JSON::VARCHAR)"
    if wanted.type == "GEOMETRY":
        return f"ST_AsWKB({value}::GEOMETRY)" if old.type != "BLOB" else value
    return f"CAST({value} AS {held_as(wanted.type)})"


def fields_of(arrow_fields: Sequence[Any]) -> tuple[Field, ...]:
    """Those of a Parquet file, from its Arrow schema."""
    import pyarrow as pa

    def field(one: Any) -> Field:
        id_, kind = (one.metadata or {}).get(b"PARQUET:field_id"), one.type
        inner = [kind.key_field, kind.item_field] if pa.types.is_map(kind) else map(kind.field, range(kind.num_fields))
        return Field(id_ and int(id_), one.name, None, tuple(map(field, inner)))

    return tuple(map(field, arrow_fields))


def mapped(written: Sequence[Field], mapping: Sequence[Any], parent: int | None = None) -> tuple[Field, ...]:
    """With the ids that a name mapping gives them. Writers have many names for the elements of a list or a map."""
    own = [(column, name.lower(), id_) for column, above, name, id_, _ in sorted(mapping) if above == parent]
    by_name: Mapping[str, Any] = {name: (column, id_) for column, name, id_ in own}
    is_positional = parent is not None and [name for _, name, _ in own] in (["list"], ["element"], ["key", "value"])
    found = []
    for place, field in enumerate(written):
        name = own[place][1] if is_positional and len(own) == len(written) else field.name.lower()
        column, id_ = by_name.get(name, (None, None))
        found.append(
            field._replace(id=id_, children=mapped(field.children, mapping, column) if id_ else field.children)
        )
    return tuple(found)
