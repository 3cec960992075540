"""Snowflake's external stages: after `CREATE STAGE landing URL = 's3://lake/raw'`, `@landing/a` is s3://lake/raw/a."""

from collections import defaultdict

from lakecat.store.commit import Commit
from lakecat_crawlers.common.paths import joined
from lakecat_crawlers.records.lineage import Reference

# No statement copies from a URL into a stage, so such a link is the stage's definition.
_DEFINITIONS = """
    SELECT DISTINCT lower(stage.name), place.name, job_id, downstream_ref
    FROM temp.links
    JOIN lakecat_store.reference AS stage ON stage.ref = downstream_ref AND starts_with(stage.name, '@')
    JOIN lakecat_store.reference AS place ON place.ref = upstream_ref AND contains(place.name, '://')"""
_TAKE_OUT = """DELETE FROM temp.links WHERE job_id = $job AND downstream_ref = $stage
    AND (upstream_ref IS NULL OR upstream_ref IN (SELECT ref FROM lakecat_store.reference WHERE name = $url))"""


class Stages:
    """Takes their definitions out of `temp.links`. A stage that has two URLs stays a dataset, which is fed by both."""

    def __init__(self, commit: Commit) -> None:
        definitions, urls = commit.rows(_DEFINITIONS), defaultdict(set)
        for name, url, _, _ in definitions:
            urls[name].add(url)
        self._urls: dict[str, str] = {name: own.pop() for name, own in urls.items() if len(own) == 1}
        for name, url, job, stage in definitions:
            if name in self._urls:
                commit.rows(_TAKE_OUT, {"job": job, "stage": stage, "url": url})

    def expanded(self, reference: Reference) -> Reference:
        stage, _, below = (reference.path or "").partition("/")
        return Reference(path=joined(url, below)) if (url := self._urls.get(stage.lower())) else reference
