"""The fifth step of a crawl: decides which dataset each file belongs to, and brings the manifests up to date.

A file stays in its dataset unless the user asks otherwise. Only new files go through the heuristics in `grouping`,
or in `tile_grouping`.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence

from lakecat_crawlers.common.paths import is_within
from lakecat_crawlers.formats.layout import Schema
from lakecat_crawlers.lake import grouping, tile_grouping
from lakecat_crawlers.lake.classification import Classification
from lakecat_crawlers.lake.manifest import Manifest, ManifestEntry
from lakecat_crawlers.lake.rules import Rules
from lakecat_crawlers.lake.state import KnownFiles
from lakecat_crawlers.lake.unread_files import Neighbours
from lakecat_crawlers.records import CrawlJob


class Membership:
    """The datasets of one grouped format. `manifests` has at least those that have `changed`."""

    def __init__(self, job: CrawlJob, known: KnownFiles, found: Classification, rules: Rules) -> None:
        self.manifests: dict[str, Manifest] = {}
        self.changed: set[str] = set()
        self.emptied_by_moves: set[str] = set()
        self._job, self._known, self._found, self._rules = job, known, found, rules
        self._listed, self._neighbours = found.to_group[known.format.name], Neighbours(rules, known.format)

    def update(
        self,
        inspected: dict[str, ManifestEntry],
        vanished: Sequence[str],
        failed: Collection[str],
        applied_rules: Collection[str],
        names: grouping.TakenNames,
    ) -> None:
        known, is_complete = self._known, not self._found.unlisted
        self.manifests = known.recovery.reclaim(inspected, self._found, failed)
        owners = {path: file.dataset for path, file in known.files.items()}
        owners |= {path: dataset for dataset, manifest in self.manifests.items() for path in manifest.files}
        missing = {path for path, dataset in known.datasets.items() if not dataset.is_active}
        returned = {dataset for path, dataset in owners.items() if dataset in missing and path in self._listed}
        losing = {owners[path] for path in vanished} - (missing - returned)
        new = [path for path in inspected if path not in owners]
        moving = set(self._moving(owners, applied_rules)) - set(vanished) if is_complete else set()
        is_tiled = known.format.traits.is_tiled
        root_of = tile_grouping.root_of if is_tiled else grouping.root_of
        roots = {root_of(path) for path in (*new, *moving)}
        neighbours = {dataset for path, dataset in owners.items() if root_of(path) in roots} if roots else set()
        self.changed = returned | losing | {owners[path] for path in (*inspected, *moving) if path in owners}
        self.changed |= self.manifests.keys()
        self._load(self.changed | neighbours)
        for manifest in self.manifests.values() if self._job.reread else ():
            manifest.inferred = ()

        # What a dataset held before still says which new files belong to it, even if all of that is gone.
        before = {
            dataset: {
                path: file.layout.schema for path, file in self.manifests[dataset].files.items() if path not in moving
            }
            for dataset in sorted(neighbours - names.by_standalone)
            if not self._job.regroup or self._found.scope or not is_complete
        }
        tiles = {
            dataset: [self.manifests[dataset].files[path] for path in own]
            for dataset, own in before.items()
            if is_tiled
        }
        for path in inspected.keys() & owners.keys():
            self.manifests[owners[path]].put(inspected[path])
        for path in vanished:
            if owners[path] in self.manifests:
                self.manifests[owners[path]].take(path)

        loose = {path: inspected[path] for path in new} | {
            path: self.manifests[owners[path]].files[path] for path in moving
        }
        if loose:
            staying = {dataset for path, dataset in owners.items() if path not in moving and self._holds(dataset, path)}
            names = names._replace(by_own_format=staying | known.recovery.waiting)
            if is_tiled:
                groups = tile_grouping.assign(loose, tiles, names, self._rules, known.format)
            else:
                groups = grouping.assign(self._schemas(loose, before), before, names, self._rules, known.format)
            for group in groups:
                self._settle(group, loose, owners)

        if not is_complete:
            # Nothing may be removed now, and new files beside the ones that they replace would count twice.
            self.changed -= losing

    def with_unread(self, files: Collection[str], before: Mapping[str, list[str]]) -> dict[str, list[str]]:
        """The datasets that lack something, and what. `before` is the last crawl's answer."""
        found, unread = self._found, {}
        if files or found.unlisted:
            owners = {path: file.dataset for path, file in self._known.files.items()}
            owners |= {path: dataset for dataset, manifest in self.manifests.items() for path in manifest.files}
            unread = self._neighbours.datasets(files, found.unlisted, owners)
        for dataset in before.keys() & self._known.datasets.keys():
            unseen = [path for path in before[dataset] if not found.has_listed(path)]
            if unseen or (found.unlisted and dataset not in self.changed):
                unread[dataset] = [*unread.get(dataset, ()), *unseen]
            elif dataset not in unread and self._known.datasets[dataset].is_active:
                self._load({dataset})  # to be summed up again, as exact
                self.changed |= self.manifests.keys() & {dataset}
        return {dataset: sorted(set(paths)) for dataset, paths in unread.items()}

    def _schemas(
        self, loose: Mapping[str, ManifestEntry], before: Mapping[str, Mapping[str, Schema]]
    ) -> dict[str, Schema]:
        schemas = {path: file.layout.schema for path, file in loose.items()}
        if archived_or_empty := [path for path, schema in schemas.items() if not schema]:
            read = {path: schema for own in (*before.values(), schemas) for path, schema in own.items() if schema}
            schemas |= self._neighbours.schemas(archived_or_empty, read)
        return schemas

    def _holds(self, dataset: str, path: str) -> bool:
        manifest = self.manifests.get(dataset)
        return path in manifest.files if manifest else self._known.datasets[dataset].is_active

    def _moving(self, owners: Mapping[str, str], applied_rules: Collection[str]) -> Iterable[str]:
        """The known files that are to be grouped again."""
        datasets = self._known.datasets
        present = (path for path, dataset in owners.items() if path in self._listed or datasets[dataset].is_active)
        if self._job.regroup:
            return (path for path in present if is_within(path, self._found.scope))
        new_rules = set(self._rules.names()) - set(applied_rules)
        return (
            path
            for path in (present if new_rules else ())
            if (ruling := self._rules.ruling(path)) and ruling.rule in new_rules
        )

    def _load(self, datasets: set[str]) -> None:
        if datasets := datasets - self.manifests.keys():
            states, files = self._job.memory.memos(datasets), self._job.memory.files(datasets)
            self.manifests |= {path: Manifest.restored(path, state, files[path]) for path, state in states.items()}

    def _settle(self, group: grouping.Group, loose: Mapping[str, ManifestEntry], owners: Mapping[str, str]) -> None:
        known = self._known.datasets.get(group.path)
        if known and known.is_active:
            self._load({group.path})
            if group.path not in self.manifests:
                return  # its files are not in the catalog, and they could not all be seen this time
        manifest = self.manifests.setdefault(group.path, Manifest(group.path, group.reason))
        manifest.reason = group.reason or manifest.reason
        self.changed.add(group.path)
        for path in group.files:
            if owners.get(path, group.path) != group.path:
                self.manifests[owners[path]].take(path)
                self.emptied_by_moves.add(owners[path])
            if path not in manifest.files:
                manifest.put(loose[path])
