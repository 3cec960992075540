"""Crawls a database on a server, whatever its engine."""

from collections.abc import Callable, Iterator
from contextlib import closing

from lakecat_crawlers.common import addresses
from lakecat_crawlers.common.retries import with_retries
from lakecat_crawlers.databases.engine import Engine
from lakecat_crawlers.databases.inspection import InspectionRequest
from lakecat_crawlers.databases.selection import Selection
from lakecat_crawlers.records import CrawlJob, Record, SourceError
from lakecat_crawlers.records.names import dotted

Inspect = Callable[[Engine, InspectionRequest, Callable[[int, int], None]], Iterator[Record]]


def crawl(job: CrawlJob, connect: Callable[[addresses.Address, float], Engine], inspect: Inspect) -> Iterator[Record]:
    """What follows the database in the location, a schema or a schema and table, narrows the crawl."""
    address = addresses.parse(f"{job.uri}/{job.scope}")._replace(settings=job.settings)
    active = [path for path, known in job.memory.datasets().items() if known.is_active]
    request = InspectionRequest(
        uri=address._replace(path=address.path[:1]).uri,
        selection=Selection(job.options, [dotted(job.name)]),
        memos=dict.fromkeys(active, "") | dict(job.memory.memos(active)),
        time_columns=job.memory.time_columns(),
        scope=address.path[1:],
        exact=job.exact,
        reread=job.reread,
        allow_empty=job.allow_empty,
    )

    def attempt() -> list[Record]:
        with closing(connect(address, job.time_limit)) as engine:
            return list(inspect(engine, request, job.progress))

    yield from with_retries(attempt)
    if not job.scope:
        yield from request.selection.notices()


def login_refused(address: addresses.Address, reason: str, own_means: str = "") -> SourceError:
    if "password" in address.settings:
        return SourceError(f"{address.uri} refused the login: {reason}. Check the user and the password.")
    return SourceError(f"{address.uri} refused the login: {reason}. {password_advice(address, own_means)}")


def password_advice(address: addresses.Address, own_means: str = "") -> str:
    example = address.uri.replace("://", f"://{address.settings.get('user', 'USER')}:${{DB_PASSWORD}}@", 1)
    return f"Passwords are never stored. {own_means}Name a variable, which is remembered: lakecat crawl '{example}'"
