"""The schema that files, a table, a contract or a dbt manifest would give a dataset."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from lakecat.errors import InputError, UnknownDatasetError
from lakecat.inventory import blind_spots
from lakecat.inventory.blind_spots import BlindSpot, BlindSpots
from lakecat.inventory.names import resolve
from lakecat.inventory.refresh import crawl_plainly
from lakecat.quality.gate import Schema, SchemaDiff, judge, schemas
from lakecat.store.file import CatalogFile
from lakecat.store.format import Connection
from lakecat.store.locks import private_folder
from lakecat_crawlers.common.duck_types import may_stand_for
from lakecat_crawlers.common.json_values import MalformedError, Node, document
from lakecat_crawlers.common.text_files import text_in
from lakecat_crawlers.connectors.dbt.manifest import Manifest
from lakecat_crawlers.connectors.dbt.schemas import model_columns
from lakecat_crawlers.records import ColumnRecord
from lakecat_crawlers.stores import Uri

Item = TypeVar("Item")
_WITHOUT_NULLS = "SELECT column_name FROM column_stats WHERE dataset = ? AND null_count = 0"


def diff(file: CatalogFile, text: str, against: str, mode: str) -> SchemaDiff:
    cursor = file.read()
    name = resolve(cursor, text).name
    if (current := schemas(cursor, name).get(name)) is None:
        raise InputError(f"No columns of {name} are known, so there is nothing to compare with. Crawl it first.")
    path = Path(against).expanduser()
    notices: list[str] = []
    unseen = [*blind_spots.select(cursor, {"unread": blind_spots.of_files(blind_spots.names_query([name]))["unread"]})]
    manifest = next(
        (one for one in (path / "manifest.json", path / "target/manifest.json", path) if _is_manifest(one)), None
    )
    if manifest:
        proposed = _filled_in(_from_manifest(cursor, manifest, name, notices), current)
    elif path.suffix.lower() in (".yaml", ".yml") or path.name.lower().endswith(".odcs.json"):
        proposed = _from_contract(cursor, path, name, current)
    else:
        proposed = _with_partitions(_in_light_of(current, _from_data(cursor, against, name, unseen)), current)
    return _with_blind_spots(cursor, SchemaDiff(judge(file, {name: proposed}, [], mode), tuple(notices)), unseen)


def diff_catalogs(file: CatalogFile, other: CatalogFile, text: str | None, mode: str) -> SchemaDiff:
    name = text and resolve(file.read(), text).name
    current, proposed = schemas(file.read(), name), schemas(other.read(), name)
    crawled = "SELECT name FROM lakecat_store.valid_dataset WHERE source_id IS NOT NULL AND status = 'active'"
    own, others = ({one for (one,) in each.read().execute(crawled).fetchall()} for each in (file, other))
    proposed = {one: _in_light_of(current.get(one, schema), schema) for one, schema in proposed.items()}
    changed = {one: schema for one, schema in proposed.items() if one in own and current.get(one, schema) != schema}
    result = SchemaDiff(judge(file, changed, sorted(one for one in own - others if name in (None, one)), mode))
    unread = {"unread": blind_spots.of_files(blind_spots.names_query([name]))["unread"] if name else "true"}
    unseen = [spot for each in (file, other) for spot in blind_spots.select(each.read(), unread)]
    return _with_blind_spots(file.read(), result, unseen)


def _with_blind_spots(cursor: Connection, result: SchemaDiff, unseen: list[BlindSpot]) -> SchemaDiff:
    """`unseen` may hide a change. Lineage that is not known may hide whom a breaking one affects."""
    breaking = [change for change in result.changes if change.is_breaking]
    affected = {one.dataset for change in breaking for one in change.affected}
    if names := affected | {change.dataset for change in breaking}:
        of_columns = any(change.column_name for change in breaking)
        unseen += blind_spots.select(cursor, blind_spots.of_lineage(None, blind_spots.names_query(names), of_columns))
    return replace(result, blind_spots=BlindSpots(sorted(dict.fromkeys(unseen), key=lambda spot: spot.kind)))


def _is_manifest(path: Path) -> bool:
    with suppress(MalformedError):
        return path.suffix == ".json" and ("dbt_schema_version" in text_in(path, 4096) or path.name == "manifest.json")
    return False


def _from_data(cursor: Connection, against: str, name: str, unseen: list[BlindSpot]) -> Schema:
    """By a crawl into a catalog of its own, so that it is read just as it will be once it is published."""
    if (
        Uri.parse(against).is_local
        and "${" not in against
        and not os.path.exists(os.path.expanduser(against).partition("#")[0])
    ):
        try:
            other = resolve(cursor, against).name
        except UnknownDatasetError:
            raise InputError(
                f"{against} is no file, folder or dataset. Name files, a table's URL, a contract or a manifest."
            ) from None
        return _among(schemas(cursor, other), name, against)
    with private_folder() as folder:
        scratch = CatalogFile(Path(folder, "scratch.duckdb"))
        report = crawl_plainly(scratch, against)
        if unread := [problem for problem in report.problems if problem.kind == "unreadable"]:
            raise InputError(f"{unread[0].uri}: {unread[0].message}")
        found = schemas(scratch.read())
        if "#" in against and not os.path.exists(against):
            found = schemas(scratch.read(), resolve(scratch.read(), against).name)
        # Its remedy would name a source that only this scratch catalog has.
        spots = blind_spots.select(scratch.read(), dict.fromkeys(("skipped_files", "unread"), "true"))
        unseen += (
            BlindSpot(kind, None, uri, re.sub(r" To [\w ]+: lakecat crawl .*", "", message))
            for kind, _, uri, message in spots
        )
        scratch.release()
    return _among(found, name, report.sources[0].uri)


def _among(found: Mapping[str, Item], name: str, place: str) -> Item:
    """The only one, or the one whose name ends most like the dataset's."""
    most = max((_likeness(name, other) for other in found), default=0)
    best = [other for other in found if _likeness(name, other) == most]
    if len(best) != 1:
        raise InputError(f"{place} has {'several' if best else 'no'} datasets that could be {name}. Name just the one.")
    return found[best[0]]


def _likeness(name: str, other: str) -> int:
    """How many of their last parts are the same."""
    own, theirs = (text.lower().replace("/", ".").split(".")[::-1] for text in (name, other))
    return len(os.path.commonprefix([own, theirs]))  # noqa: RUF071 - of lists


def _from_manifest(cursor: Connection, path: Path, name: str, notices: list[str]) -> list[ColumnRecord]:
    def content(file: Path) -> Node:
        try:
            return document(text_in(file))
        except MalformedError as error:
            raise InputError(f"{file}: {error}.") from None

    def known_columns(table: str) -> dict[str, str | None] | None:
        with suppress(UnknownDatasetError):
            schema = schemas(cursor, found := resolve(cursor, table).name).get(found)
            return schema and {column.name: column.data_type for column in schema.columns if not column.parent}
        return None

    beside = path.with_name("catalog.json")
    try:
        manifest = Manifest(content(path), str(path), str(path.parent.parent), None)
        nodes = {dataset.name: key for key, dataset in manifest.datasets.items() if _likeness(name, dataset.name)}
        key = _among(nodes, name, str(path))
        columns, is_whole = model_columns(
            manifest, key, content(beside) if beside.is_file() else Node({}), known_columns
        )
    except MalformedError as error:
        raise InputError(f"{path}: {error}.") from None
    if not columns:
        raise InputError(f"{path} does not say which columns {key} has. Run `dbt compile`, and try again.")
    if not is_whole:
        notices.append(f"{key} is not compiled, so only its documented columns are compared. Run `dbt compile`.")
    return columns


def _from_contract(cursor: Connection, path: Path, name: str, current: Schema) -> Schema:
    """Of its objects, the one that `apply` would give the dataset, or else the one that is named most like it."""
    from lakecat.declarations import yaml_files
    from lakecat.quality.contracts.bindings import Finder
    from lakecat.quality.contracts.parser import is_contract, read_contract
    from lakecat.quality.contracts.promises import promised

    contracts = [read_contract(document) for document in yaml_files.read(path) if is_contract(document)]
    if not contracts:
        raise InputError(f"{path} is no contract: it lacks `kind: DataContract`. Draft one with `lakecat export odcs`.")
    finder, objects = Finder(cursor), [(contract, one) for contract in contracts for one in contract.objects]
    bound = [pair for pair in objects if [finder.selector.names[id_] for id_ in finder.candidates(*pair)[0]] == [name]]
    contract, own = _among({pair[1].stored_name: pair for pair in bound or objects}, name, str(path))
    if not own.properties:
        raise InputError(f"{path} does not say which columns {own.name} has. Give it `properties`.")
    without_nulls = {column for (column,) in cursor.execute(_WITHOUT_NULLS, [name]).fetchall()}
    proposed = promised(contract, own, current, without_nulls)
    return _filled_in(proposed.columns, current)._replace(geometries=proposed.geometries)


def _filled_in(columns: Sequence[ColumnRecord], current: Schema) -> Schema:
    """A declaration changes only what it speaks of, and may spell a name in another case."""
    known = {column.name.lower(): column for column in current.columns} | {
        column.name: column for column in current.columns
    }
    kept = {}
    for column in columns:
        if old := known.get(column.name) or known.get(column.name.lower()):
            is_same = column.data_type in (None, old.data_type)
            nullable = old.is_nullable if column.is_nullable is None else column.is_nullable
            native = column.native_type or (old.native_type if is_same else None)
            column = old._replace(data_type=column.data_type or old.data_type, native_type=native, is_nullable=nullable)
        kept[column.name] = column
    opened = {column.parent for column in kept.values()}
    for old in sorted(current.columns, key=lambda column: len(column.name)):
        if old.parent in kept and old.parent not in opened:
            kept[old.name] = old
    return Schema(list(kept.values()), current.geometries)


def _in_light_of(current: Schema, proposed: Schema) -> Schema:
    """A column of a text file that is empty, or has only whole numbers, proposes no other type."""
    known = {column.name: column.data_type for column in current.columns} if proposed.is_inferred else {}
    kept = {one.name for one in proposed.columns if one.name in known and may_stand_for(one.data_type, known[one.name])}
    columns = [one._replace(data_type=known[one.name]) if one.name in kept else one for one in proposed.columns]
    return proposed._replace(columns=columns + [one for one in current.columns if one.parent in kept])


def _with_partitions(proposed: Schema, current: Schema) -> Schema:
    """Files that are not yet in their folders have not lost the columns that those folders give."""
    if any(column.is_partition for column in proposed.columns):
        return proposed
    names = {column.name for column in proposed.columns}
    return proposed._replace(
        columns=proposed.columns + [one for one in current.columns if one.is_partition and one.name not in names]
    )
