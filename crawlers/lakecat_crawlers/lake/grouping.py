"""Groups files of one format into datasets, by their paths and schemas alone. See docs/reference/datasets.md."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from itertools import count
from typing import NamedTuple, TypeVar

from lakecat_crawlers.common.file_names import FileName, is_random, parse_file_name
from lakecat_crawlers.common.partitions import is_partition, is_sequential, masked
from lakecat_crawlers.formats.layout import Schema
from lakecat_crawlers.formats.protocol import AnyFormat
from lakecat_crawlers.lake import schema_similarity
from lakecat_crawlers.lake.rules import Rules
from lakecat_crawlers.lake.schema_similarity import Key, Names, SchemaIndex

Parts = tuple[str, ...]
Item = TypeVar("Item")


class Group(NamedTuple):
    """`other_path` is used if `path` is taken. A folder has the first claim on its own name."""

    path: str
    other_path: str
    is_folder: bool
    reason: str
    files: list[str]


class TakenNames(NamedTuple):
    """The paths that a new dataset cannot have, by who has them."""

    by_standalone: set[str]
    by_other_formats: Collection[str]
    by_own_format: Collection[str] = ()

    def everyones(self) -> set[str]:
        return {*self.by_standalone, *self.by_other_formats, *self.by_own_format}


class File(NamedTuple):
    """`root` holds the folders above the first partition, and `below` the rest."""

    path: str
    root: Parts
    below: Parts
    name: FileName
    schema: Schema
    names: Names
    format: AnyFormat

    @property
    def partitions(self) -> Parts:
        return tuple(filter(is_partition, self.below))

    @property
    def subfolders(self) -> Parts:
        return tuple(folder for folder in self.below if not is_partition(folder) and not is_random(folder))

    @property
    def series(self) -> tuple[Parts, str]:
        return self.subfolders, self.name.series

    def under(self, *folders: str) -> "File":
        """The file as seen from a dataset that has those folders in its name."""
        return self._replace(root=self.root + folders, below=tuple(part for part in self.below if part not in folders))


@lru_cache(maxsize=8192)
def split_folder(folder: str, root_depth: int = 0) -> tuple[Parts, Parts]:
    parts = tuple(folder.split("/")) if folder else ()
    first = next((depth for depth in range(root_depth, len(parts)) if is_partition(parts[depth])), len(parts))
    return parts[:first], parts[first:]


def root_of(path: str) -> Parts:
    """The folders above a file's first partition."""
    return split_folder(path.rpartition("/")[0])[0]


def lane(path: str, data_format: AnyFormat) -> tuple[Parts, str]:
    """What stays the same in the paths that one producer writes day after day."""
    folder, _, name = path.rpartition("/")
    return _steady_folders(folder), _file_name(name, data_format).series


@lru_cache(maxsize=4096)
def _file_name(name: str, data_format: AnyFormat) -> FileName:
    return parse_file_name(data_format.stem(name))


@lru_cache(maxsize=8192)
def _steady_folders(folder: str) -> Parts:
    parts = folder.split("/")
    return tuple(
        masked(part) if is_random(part) or (is_partition(part) and is_sequential(part)) else part for part in parts
    )


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def assign(
    loose: Mapping[str, Schema],
    known: Mapping[str, Mapping[str, Schema]],
    names: TakenNames,
    rules: Rules,
    data_format: AnyFormat,
) -> list[Group]:
    """Place `loose` files in the `known` datasets beside them, or in new ones whose paths are not taken."""
    taken = names.everyones()
    # Only the files of one root are spelled out at a time: a million would take half a gigabyte.
    joining, groups, by_root = by_rules(loose, names, rules, data_format)

    homes: dict[Parts, _Homes] = defaultdict(_Homes)
    for dataset, schemas in known.items():
        files = (parsed(path, schema, rules, data_format) for path, schema in schemas.items())
        for root, members in grouped(files, lambda file: file.root).items():
            homes[root].add(dataset, members)

    for root, paths in by_root.items():
        by_home = grouped((parsed(path, loose[path], rules, data_format) for path in paths), homes[root].home_of)
        joining += (Group(path, path, True, "", _paths(files)) for path, files in by_home.items() if path is not None)
        strangers = by_home.get(None)
        is_shared = any(path in taken for path in homes[root].paths)
        groups += _divide(strangers, is_shared) if strangers else ()
    return with_names(joining, groups, names, data_format)


def by_rules(
    paths: Iterable[str], names: TakenNames, rules: Rules, data_format: AnyFormat
) -> tuple[list[Group], list[Group], dict[Parts, list[str]]]:
    """The datasets that the user's rules name, the files that they set apart, and the other files by their roots."""
    ruled: dict[str, Group] = {}
    apart: list[Group] = []
    by_root: dict[Parts, list[str]] = defaultdict(list)
    for path in sorted(paths):
        ruling = rules.ruling(path)
        if ruling and ruling.dataset is not None:
            name = _folder_path(tuple(ruling.dataset.split("/")), data_format)
            name = with_extension(name, data_format) if name in names.by_other_formats else name
            ruled.setdefault(name, Group(name, name, True, f"Set by {ruling.rule}.", [])).files.append(path)
        elif ruling and ruling.is_alone:
            apart.append(alone(path, data_format, f"Set by {ruling.rule}."))
        else:
            by_root[split_folder(path.rpartition("/")[0], ruling.root_depth if ruling else 0)[0]].append(path)
    return list(ruled.values()), apart, by_root


def with_names(joining: list[Group], groups: list[Group], names: TakenNames, data_format: AnyFormat) -> list[Group]:
    """Those that are `joining` a dataset keep its path, and the new groups get paths that are free."""
    groups = [
        group._replace(other_path=with_extension(group.path, data_format))
        if group.other_path in names.by_other_formats
        else group
        for group in groups
    ]
    return joining + _with_distinct_paths(groups, {*names.everyones(), *(group.path for group in joining)})


def parsed(path: str, schema: Schema, rules: Rules, data_format: AnyFormat) -> File:
    folder, _, name = path.rpartition("/")
    root, below = split_folder(folder, ruling.root_depth if (ruling := rules.ruling(path)) else 0)
    return File(
        path, root, below, _file_name(name, data_format), schema, schema_similarity.column_names(schema), data_format
    )


class _Offer(NamedTuple):
    """How like a file is to a known dataset. Of two equal offers, that of the earlier dataset is the greater."""

    likeness: float
    negative_rank: int


class _Candidates:
    """Some known datasets, each by its rank, with the columns of its files."""

    def __init__(self) -> None:
        self._ranks: list[int] = []
        self._schemas: list[Names] = []

    def add(self, rank: int, schemas: Collection[Names]) -> None:
        self._ranks += [rank] * len(schemas)
        self._schemas += schemas

    @cached_property
    def _index(self) -> SchemaIndex:
        return SchemaIndex(self._schemas)

    def best_for(self, file: File) -> _Offer:
        likeness, place = self._index.nearest(file.names)
        return _Offer(likeness, -self._ranks[place])


class _Home(NamedTuple):
    """`parts` are those of its path."""

    parts: frozenset[str]
    series: set[tuple[Parts, str]]
    alone: _Candidates


class _Homes:
    """The known datasets of one root, as places for new files to go. They are slow to turn a file away, so that names
    last. One folder may have thousands, so a file is compared only with those that its path leads to.
    """

    def __init__(self) -> None:
        self.paths: list[str] = []
        self._by_lane: dict[tuple[Parts, str], _Candidates] = defaultdict(_Candidates)
        self._by_last_part: dict[str, list[_Home]] = defaultdict(list)
        # By a series and the last partition in their paths, and then by all those partitions.
        self._by_series: dict[object, dict[Parts, _Candidates]] = defaultdict(lambda: defaultdict(_Candidates))

    def add(self, path: str, files: Sequence[File]) -> None:
        parts, schemas = path.split("/"), {file.names for file in files}
        partitions = tuple(filter(is_partition, parts))
        home = _Home(frozenset(parts) - {""}, {file.series for file in files}, _Candidates())
        self._by_last_part[parts[-1]].append(home)
        for candidates in (
            home.alone,
            *(self._by_lane[one] for one in {lane(file.path, file.format) for file in files}),
            *(self._by_series[series, "".join(partitions[-1:])][partitions] for series in home.series),
        ):
            candidates.add(len(self.paths), schemas)
        self.paths.append(path)

    def home_of(self, file: File) -> str | None:
        best = (self._continued_by(file) or max(self._willing(file), default=None)) if self.paths else None
        return self.paths[-best.negative_rank] if best else None

    def _continued_by(self, file: File) -> _Offer | None:
        if not (candidates := self._by_lane.get(lane(file.path, file.format))):
            return None
        is_surely_next = file.name.is_generated or file.name.is_dated or bool(file.partitions)
        return offer if (offer := candidates.best_for(file)).likeness >= 0.5 or is_surely_next else None

    def _willing(self, file: File) -> Iterator[_Offer]:
        """The datasets that have its series, and those in whose folder it lies. None is in another partition."""
        folders, series = {"", *file.root, *file.below}, file.series
        for folder in folders:
            for partitions, candidates in self._by_series.get((series, folder), {}).items():
                if folders.issuperset(partitions) and (offer := candidates.best_for(file)).likeness >= 0.5:
                    yield offer
        names = folders.union(map(file.format.stem, folders))
        is_nameless = file.name.is_generated and not file.name.series and not file.below
        for home in (home for name in names for home in self._by_last_part.get(name, ())):
            is_inside = home.parts <= names and folders.issuperset(filter(is_partition, home.parts))
            if not is_inside or series in home.series:
                continue
            if (offer := home.alone.best_for(file)).likeness > 0.5 or is_nameless:
                yield offer


def _divide(files: list[File], is_shared: bool = False, why: str = "") -> Iterator[Group]:
    """Group files with one root. `is_shared` says that another dataset lives there too."""
    if split := _split_unrelated_partitions(files):
        for members in split:
            is_moved = members[0].root != files[0].root
            yield from _divide(members, is_shared and not is_moved, "Its sibling partitions have unrelated schemas. ")
    elif is_shared and (split := _split_by_first_partition(files)):
        for members in split:
            yield from _divide(members, False, "Its schema is unrelated to that of the partitions beside it. ")
    elif not is_shared and _is_one_table(files):
        yield _whole(files, why)
    else:
        for subfolders, members in grouped(files, lambda file: file.subfolders).items():
            if subfolders:
                yield from _divide([file.under(*subfolders) for file in members], False, why)
            else:
                yield from _by_series(members)


def _schemas(groups: Mapping[Key, list[File]]) -> dict[Key, set[Names]]:
    return {key: {file.names for file in files} for key, files in groups.items()}


def _split_unrelated_partitions(files: list[File]) -> list[list[File]] | None:
    if len({file.names for file in files}) == 1:
        return None
    for level in range(max(len(file.partitions) for file in files)):
        by_value = grouped(files, partial(_partition_at, level))
        staying = by_value.pop("", [])
        is_run = all(map(is_sequential, by_value))
        related = schema_similarity.clusters(
            _schemas(by_value), schema_similarity.is_similar if is_run else schema_similarity.is_nearly_same
        )
        if len(related) == 1:
            continue
        leaving = []
        for values in related:
            members = [file for value in values for file in by_value[value]]
            if len(values) > len(by_value) / 2:
                staying += members
            elif is_run:
                leaving.append([file.under(values[0]) for file in members])
            else:
                leaving += ([file.under(value) for file in by_value[value]] for value in values)
        return ([staying] if staying else []) + _with_identifying_level(leaving)
    return None


def _partition_at(level: int, file: File) -> str:
    return "".join(file.partitions[level : level + 1])


def _with_identifying_level(tables: list[list[File]]) -> list[list[File]]:
    """Overture's `type=` says which table it is, as `theme=` does: no value of it turns up under two themes."""
    by_next = [grouped(files, partial(_partition_at, 0)) for files in tables]
    values = Counter(value for table in by_next for value in table)
    if len(tables) < 2 or any(not value or is_sequential(value) or times > 1 for value, times in values.items()):
        return tables
    return [[file.under(value) for file in files] for table in by_next for value, files in table.items()]


def _split_by_first_partition(files: list[File]) -> list[list[File]] | None:
    """A new partition that no known dataset would take is named after itself."""
    if not all(file.partitions and not file.name.series and not file.subfolders for file in files):
        return None

    def categories(file: File) -> Parts:
        return tuple(part for part in file.partitions if not is_sequential(part))[:2] or file.partitions[:1]

    return [[file.under(*parts) for file in members] for parts, members in grouped(files, categories).items()]


def _is_one_table(files: list[File]) -> bool:
    by_series = grouped(files, lambda file: file.series)
    if len(by_series) == 1:
        is_lone = len(files) == 1 and not files[0].name.is_generated and not files[0].partitions
        return not is_lone and len(_tables_in_series(files)) == 1
    alike = schema_similarity.clusters(_schemas(by_series), schema_similarity.is_same)
    if len(alike) == 1:
        schemas = {members[-1].schema for members in by_series.values()}
        return files[0].format.traits.infers_types or not schema_similarity.have_clashing_types(schemas)
    # Differently named files may also be one table that changed, as long as they never share a partition.
    places = Counter(place for kin in alike for place in {file.partitions for key in kin for file in by_series[key]})
    return (
        max(places.values()) == 1
        and len(schema_similarity.clusters(_schemas(by_series), schema_similarity.is_similar)) == 1
    )


def _tables_in_series(files: list[File]) -> list[list[File]]:
    """`table_1` and `table_2` may be two tables. `part-1` and `part-2` never are."""
    if not files[0].name.series:
        return [files]
    by_name = grouped(files, lambda file: file.path.rpartition("/")[2])
    is_run = all(file.name.is_dated or file.name.is_generated for file in files)
    related = schema_similarity.clusters(
        _schemas(by_name), schema_similarity.is_similar if is_run else schema_similarity.is_nearly_same
    )
    return [[file for name in names for file in by_name[name]] for names in related]


def _by_series(files: list[File]) -> Iterator[Group]:
    by_series = grouped(files, lambda file: file.name.series)
    has_dated_series = any(len(members) > 1 and members[0].name.is_dated for members in by_series.values())
    dated_count = sum(members[0].name.is_dated for members in by_series.values())
    for series, members in by_series.items():
        tables = _tables_in_series(members)
        for table in tables:
            first = table[0]
            is_only = len(table) == 1 and not first.partitions
            if not series and not (is_only and first.name.stem.isalpha()):
                yield _whole(table, "")
            elif is_only and not (
                series and len(tables) == 1 and first.name.is_dated and (has_dated_series or dated_count > 1)
            ):
                reason = "Named after its file, which was not one of a series or of a folder with one schema."
                yield alone(first.path, first.format, reason)
            else:
                name = series if len(tables) == 1 else first.name.stem
                path = "/".join([*first.root, name])
                reason = f"The files named like {name!r}, among others with different schemas."
                yield Group(path, with_extension(path, first.format), False, reason, _paths(table))


def _whole(files: list[File], why: str) -> Group:
    if any(file.partitions for file in files):
        why += "The folders below it are partitions."
    elif len(files) == 1:
        why += "Named after its folder, since a writer chose the name of the file."
    elif len({file.series for file in files}) == 1:
        why += "The files in the folder are parts of one series."
    else:
        why += "The files in the folder have one schema."
    root = files[0].root
    return Group(_folder_path(root, files[0].format), "/".join(root), True, why, _paths(files))


def alone(path: str, data_format: AnyFormat, reason: str) -> Group:
    folder, slash, name = path.rpartition("/")
    return Group(folder + slash + data_format.stem(name), path, False, reason, [path])


def _paths(files: Iterable[File]) -> list[str]:
    return [file.path for file in files]


def _folder_path(parts: Parts, data_format: AnyFormat) -> str:
    return "/".join([*parts[:-1], *map(data_format.stem, parts[-1:])])


def with_extension(path: str, data_format: AnyFormat) -> str:
    """`orders.csv`, for a dataset whose plain name another one has."""
    ending = next(iter(data_format.traits.extensions), f".{data_format.name}")
    return path + ending if path else ending.lstrip(".")


def _with_distinct_paths(groups: list[Group], taken: set[str]) -> list[Group]:
    wanted = Counter(group.path for group in groups)
    named = []
    for group in sorted(groups, key=lambda group: (not group.is_folder, group.path != group.other_path)):
        choices = [group.path] if group.is_folder or wanted[group.path] == 1 else []
        numbered = (f"{group.other_path}~{number}" for number in count(2))
        path = next((path for path in [*choices, group.other_path] if path not in taken), None)
        path = next(path for path in numbered if path not in taken) if path is None else path
        taken.add(path)
        named.append(group._replace(path=path))
    return named
