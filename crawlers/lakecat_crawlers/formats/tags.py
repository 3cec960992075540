"""A file's title, terms and time, from the tags and attributes in which writers put them."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from lakecat_crawlers.common.licenses import spdx_id
from lakecat_crawlers.formats.sidecars.values import keywords_in, license_in, plain, span_of
from lakecat_crawlers.records import NO_METADATA, Metadata

_LONGEST_TEXT = 20_000
_TITLES = ("title", "tifftag_documentname")
_ABSTRACTS = ("summary", "abstract", "description", "tifftag_imagedescription")
_TERMS = ("license", "licence", "terms_of_use", "use_constraints")
_CREDITS = ("attribution", "tifftag_copyright", "copyright", "institution", "creator_name", "tifftag_artist")
_TIMES = (
    ("time_coverage_start", "time_coverage_end"),
    ("start_datetime", "end_datetime"),
    *(
        (name, name)
        for name in ("datetime", "acquisitiondatetime", "acquisition_date", "date_acquired", "sensing_time")
    ),
)


def metadata_in(tags: Mapping[str, Any]) -> Metadata:
    if not (texts := _texts(tags)):
        return NO_METADATA

    def first(names: tuple[str, ...]) -> str | None:
        # Some programs keep their own JSON, XML or settings in the description.
        prose = (texts[name] for name in names if name in texts and not texts[name].startswith(("{", "<?", "ImageJ=")))
        return next(filter(None, map(plain, prose)), None)

    (start, end), notice = _span(texts), first(_CREDITS[:3])
    return Metadata(
        title=first(_TITLES),
        abstract=first(_ABSTRACTS),
        keywords=keywords_in(texts.get("keywords", "")),
        license=license_in(texts[name] for name in _TERMS if name in texts) or (notice and spdx_id(notice)),
        attribution=first(_CREDITS),
        time_start=start,
        time_end=end,
    )


def time_in(metadata: Metadata) -> tuple[datetime, datetime] | None:
    return (metadata.time_start, metadata.time_end) if metadata.time_start and metadata.time_end else None


def _texts(tags: Mapping[str, Any]) -> dict[str, str]:
    joined = {name: ", ".join(map(str, one)) if isinstance(one, list) else one for name, one in tags.items()}
    return {name.lower(): text[:_LONGEST_TEXT] for name, text in joined.items() if isinstance(text, str)}


def _span(texts: Mapping[str, str]) -> tuple[datetime | None, datetime | None]:
    spans = (span_of([(texts.get(start), texts.get(end))]) for start, end in _TIMES if start in texts or end in texts)
    return next(filter(any, spans), (None, None))
