"""The catalog file, as the rest of lakecat sees it: something to read, and to commit to."""

import re
import shutil
import tempfile
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

import duckdb

from lakecat.errors import InputError, UnavailableError
from lakecat.store import audit, blank, damage, format, migrated_copies, schema
from lakecat.store.commit import Commit
from lakecat.store.commit_kinds import CommitKind, current_actor
from lakecat.store.format import Connection
from lakecat.store.locks import private_folder
from lakecat.store.reader import Reader
from lakecat.store.swap import draft_of, lacks_locks, sidecar_of
from lakecat.store.trust import Trust

_NO_LOCKS = re.compile(
    r"Could not set lock.*(not supported|No locks available|not implemented)|locks are not supported"
)


class CatalogFile:
    """`derivations` end each write, in order, and bring up to date what is derived from the facts.

    `after_erasing` follows a write that has erased something for good, to erase it from the sidecar too.
    """

    # Whether it is one person's copy, which shares its sidecar with the whole catalog.
    is_partial = False

    def __init__(
        self,
        path: Path,
        as_of: datetime | None = None,
        derivations: Sequence[Callable[[Commit], None]] = (),
        after_erasing: Callable[["CatalogFile"], None] | None = None,
    ) -> None:
        self._after_erasing = after_erasing
        self.path, self.as_of, self._derivations = path, as_of, derivations
        self._reader, self._open_reader = Reader(path), Reader(path, has_files=True)
        self._audited: tuple[object, str, list[str]] = (None, "", [])

    @property
    def location(self) -> str:
        """Where another program would open it."""
        return str(self.path)

    @property
    def sidecar(self) -> Path:
        return sidecar_of(self.path)

    @property
    def trust(self) -> Trust:
        return Trust(self.sidecar)

    def another(self, path: Path) -> "CatalogFile":
        return CatalogFile(path, None, self._derivations)

    def exists(self) -> bool:
        return self.path.exists()

    def read(self) -> Connection:
        return self._reader.cursor(self.as_of)

    def revision(self) -> Hashable:
        """Differs after each commit."""
        self.read()
        return self._reader.identity

    def read_with_files(self) -> Connection:
        """For the user's own SQL. It reaches files only if no view or macro does that the user has not accepted."""
        cursor = self._open_reader.cursor(self.as_of)
        if self._audited[0] != self._open_reader.identity:
            self._audited = (self._open_reader.identity, *audit.far_reaching(cursor))
        _, digest, names = self._audited
        return self.read() if names and not self.trust.has(digest) else cursor

    def release(self) -> None:
        self._reader.release()
        self._open_reader.release()

    def raise_if_damaged(self, error: BaseException) -> None:
        """If damage may be behind `error`, this reads the whole file, and raises if it finds any."""
        if damage.is_suspected(error) and self.path.is_file():
            self._verify()

    def _verify(self) -> None:
        migrated_copies.discard(self.path)  # the damage may be in that copy alone
        self.release()
        try:
            self._reader.verify()
        except damage.DamagedCatalogError:
            self._open_reader.verify()  # so that it refuses the file too
            raise

    @contextmanager
    def damage_errors(self) -> Iterator[None]:
        """If the block fails because this file is damaged, the error says so."""
        try:
            yield
        except Exception as error:
            self.raise_if_damaged(error)
            raise

    def require_writable(self) -> None:
        """Refuse early what a write would refuse: the past, a file that is no catalog, or one of a newer format."""
        if self.as_of:
            raise InputError("The past cannot be changed. Open the catalog without as_of to write to it.")
        if self.exists():
            self.read()

    def derive(self, commit: Commit) -> None:
        """A write does this as it ends. Call it sooner to see the outcome, and then change nothing more."""
        if not commit.is_derived:
            for derive in self._derivations:
                derive(commit)
            commit.is_derived = True

    @contextmanager
    def write(
        self, kind: CommitKind, *arguments: str, actor: str | None = None, may_open: Sequence[Path] = ()
    ) -> Iterator[Commit]:
        """All of the block's changes land as one commit, or none do. A block that changes nothing leaves no commit.

        The history shows the kind and the `arguments` as a command. SQL in the block can attach only `may_open`.
        """
        self.require_writable()
        self.release()
        with self.damage_errors(), disk_errors(self.path), draft_of(self.path) as draft:
            if draft.is_new:
                blank.copy_to(draft.path)
            with format.attach(draft.path, "READ_WRITE", may_open) as connection:
                format.migrate(connection, version := format.version_of(connection, self.path))
                connection.begin()
                if draft.is_new:
                    format.give_new_id(connection)
                commit = Commit(connection, kind, arguments, actor or current_actor())
                commit.is_upgrade = not format.is_current(version)
                yield commit
                if not commit.has_changes:
                    return
                self.derive(commit)
                commit.finish()
                # Only after a crawl that found news: someone who edits one dataset should never wait for it.
                is_wasteful = commit.has_changed(schema.FILE) and format.is_wasteful(connection)
            if commit.is_erasing:
                format.compact(draft.path)
            elif is_wasteful:
                with suppress(duckdb.Error):  # no room, or a view of the user's that no longer binds
                    format.compact(draft.path, commit.megabytes)
            draft.publish()
        migrated_copies.discard(self.path)
        if commit.is_erasing and self._after_erasing:
            self._after_erasing(self)

    @contextmanager
    def scratch(self, kind: CommitKind) -> Iterator[Commit]:
        """A commit to a copy that is thrown away, to see what a change would do. It takes no lock."""
        if self.as_of:
            raise InputError("Changes can be tried only on the catalog as it is now. Leave out --as-of.")
        with self.copy() as copy, format.attach(copy) as connection:
            yield Commit(connection, kind, (), current_actor())

    @contextmanager
    def copy(self) -> Iterator[Path]:
        """A private copy, in the present format."""
        self.read()
        with self.damage_errors(), disk_errors(f"a copy in {tempfile.gettempdir()}"), private_folder() as folder:
            shutil.copyfile(migrated_copies.find(self.path) or self.path, copy := folder / "copy.duckdb")
            with format.attach(copy) as connection:
                format.migrate(connection, format.version_of(connection, self.path))
            yield copy


@contextmanager
def disk_errors(target: object) -> Iterator[None]:
    try:
        yield
    except (OSError, duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        if _NO_LOCKS.search(reason):
            raise lacks_locks(target) from error
        raise UnavailableError(
            f"Cannot write {target}: {reason}. Check that its folder is writable and has room for a second copy."
        ) from error
