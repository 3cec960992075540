"""Extends the hash chain at the end of a write."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta

from lakecat.store import chain
from lakecat.store.chain import Reason, Unsealed
from lakecat.store.commit_digests import digests_of
from lakecat.store.format import DATABASE, Connection

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNSEEN = """SELECT commit_id::VARCHAR FROM {other}.lakecat_store.commit_log
    ANTI JOIN lakecat_store.commit_log USING (commit_id)"""
_TAKE_SEALS = "INSERT INTO lakecat_store.seal FROM {other}.lakecat_store.seal ANTI JOIN lakecat_store.seal USING (hash)"


class Sealer:
    """A write must announce a merge, or a rewrite of earlier commits, before it makes it."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._merged_by: dict[str, str] = {}
        self._rewrite: Reason | None = None
        # These did not fit before the write. A new seal would hide that.
        self._broken: set[str] = set()

    def before_merge(self, other: str, merge_id: str) -> bool:
        """Takes over the seals of the attached catalog. Returns whether its rows fit them."""
        unseen = {id_ for (id_,) in self._connection.execute(_UNSEEN.format(other=other)).fetchall()}
        self._merged_by |= dict.fromkeys(unseen, merge_id)
        self._connection.execute(_TAKE_SEALS.format(other=other))
        commits, strays = digests_of(self._connection, other)
        broken = chain.misfits(self._connection, other, commits)
        self._broken |= unseen.intersection(one.commit_id for one in broken)
        return not (broken or strays)

    def before_rewrite(self, reason: Reason, since: datetime) -> None:
        """`since` is the time of the write's first commit. Those from then on are yet to be sealed."""
        if self._rewrite is None:
            commits = digests_of(self._connection, DATABASE).commits
            earlier = [one for one in commits if one.committed_at < _microseconds(since)]
            self._broken |= {one.commit_id for one in chain.misfits(self._connection, DATABASE, earlier)}
            self._rewrite = reason

    def seal(self, since: datetime, tables: Collection[str]) -> None:
        """`tables` are those that the write has changed."""
        start = _microseconds(since)
        window = () if self._rewrite else (start, tables)
        commits = digests_of(self._connection, DATABASE, *window).commits
        own = [one for one in commits if one.committed_at >= start and one.commit_id not in self._merged_by]
        own_ids, unsealed = {one.commit_id for one in own}, []
        if self._rewrite or self._merged_by:
            for one in chain.misfits(self._connection, DATABASE, commits):
                if one.commit_id in self._broken or one.commit_id in own_ids:
                    continue
                if self._rewrite and one.commit_id not in self._merged_by:
                    unsealed.append(Unsealed(one, self._rewrite, own[-1].commit_id))
                else:  # a fast-forward has no commit of its own
                    unsealed.append(Unsealed(one, Reason.MERGE, self._merged_by[one.commit_id] if own else None))
        unsealed += (Unsealed(one, Reason.COMMIT) for one in own)
        if not unsealed and len(chain.heads_of(self._connection, DATABASE)) > 1:
            unsealed = [Unsealed(one, Reason.MERGE) for one in commits if one.commit_id not in self._broken][-1:]
        chain.extend(self._connection, DATABASE, unsealed)


def _microseconds(time: datetime) -> int:
    return (time - EPOCH) // timedelta(microseconds=1)
