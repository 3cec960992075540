"""Where each standard keeps a dataset's title, abstract, keywords, terms, credits, time and resolution."""

from collections.abc import Iterable, Iterator
from functools import reduce
from xml.etree.ElementTree import Element

from lakecat_crawlers.formats.sidecars.documents import LARGEST_DOCUMENT, parsed
from lakecat_crawlers.formats.sidecars.values import coarsest, distinct, license_in, span_of
from lakecat_crawlers.records import NO_METADATA, Metadata

_ISO_ROOTS = ("MD_Metadata", "MI_Metadata")
_MAKERS = ("originator", "owner", "author", "rightsHolder")
# ArcGIS numbers ISO's codes.
_ARCGIS_MAKERS, _ARCGIS_ROW_AND_COLUMN = ("003", "006", "011"), ("001", "002")


def described(content: bytes) -> Metadata:
    """One document of ArcGIS may hold its own elements, those of FGDC and an ISO record."""
    if len(content) > LARGEST_DOCUMENT and b"metadata" not in content[:1024].replace(b"\0", b"").lower():
        return NO_METADATA  # data that happens to be called as a sidecar would be
    root = parsed(content)
    found = [_qgis(root)] if root.tag == "qgis" else [_arcgis(root), _fgdc(root)] if root.tag == "metadata" else []
    records = [element for element in root.iter() if element.tag in _ISO_ROOTS]
    # A catalogue's answer with several records does not say which is meant.
    found += map(_iso, records[:1] if len(records) == 1 or root.tag in _ISO_ROOTS else ())
    return reduce(Metadata.filled_from, found, NO_METADATA)


def _iso(record: Element) -> Metadata:
    if (about := record.find("identificationInfo/*")) is None:
        return NO_METADATA
    terms = _all(about, "resourceConstraints/*", "useLimitation", "otherConstraints", "reference/*/title")
    links = _texts(about, "resourceConstraints/*/reference/*/onlineResource/*/linkage")
    parties = about.iterfind("citation/*/citedResponsibleParty/*")
    makers = [party for party in parties if _code(party, "role") in _MAKERS]
    times = about.findall("extent/*/temporalElement/*/extent/*")
    axes = record.iterfind("spatialRepresentationInfo/*/axisDimensionProperties/*")
    return _metadata(
        titles=_texts(about, "citation/*/title"),
        abstracts=_texts(about, "abstract", "purpose"),
        keywords=_texts(about, "descriptiveKeywords/*/keyword", "topicCategory"),
        terms=[*map(_with_link, terms), *(f'<a href="{link}">' for link in links)],
        credits=distinct(_texts(about, "credit"))
        or [name for one in makers for name in _texts(one, "organisationName", "party/CI_Organisation/name")],
        times=[
            (
                _first(time, "beginPosition", "begin/*/timePosition", "timePosition"),
                _first(time, "endPosition", "end/*/timePosition", "timePosition"),
            )
            for time in times
        ],
        resolution=_length(_all(about, "spatialResolution/*", "distance/*", "angularDistance/*"))
        or _length(
            length
            for axis in axes
            if _code(axis, "dimensionName") in ("row", "column")
            for length in axis.iterfind("resolution/*")
        ),
    )


def _fgdc(root: Element) -> Metadata:
    days = [(day, day) for day in _texts(root, "idinfo/timeperd//caldate")]
    ranges = [(_first(one, "begdate"), _first(one, "enddate")) for one in root.iterfind("idinfo/timeperd//rngdates")]
    steps = [
        (step, _first(root, f"spref/horizsys//{unit}"))
        for name, unit in (("absres", "plandu"), ("ordres", "plandu"), ("latres", "geogunit"), ("longres", "geogunit"))
        for step in _texts(root, f"spref/horizsys//{name}")
    ]
    # Of a vector layer, those steps are only the precision of its coordinates.
    is_raster = (_first(root, "spdoinfo/direct") or "").strip().lower() == "raster"
    return _metadata(
        titles=_texts(root, "idinfo/citation/citeinfo/title"),
        abstracts=_texts(root, "idinfo/descript/abstract", "idinfo/descript/purpose"),
        keywords=_texts(root, *(f"idinfo/keywords/*/{kind}key" for kind in ("theme", "place", "strat", "temp"))),
        terms=_texts(root, "idinfo/useconst"),
        credits=distinct(_texts(root, "idinfo/datacred")) or _texts(root, "idinfo/citation/citeinfo/origin"),
        times=days + ranges,
        resolution=coarsest(steps) if is_raster else None,
    )


def _arcgis(root: Element) -> Metadata:
    if (about := root.find("dataIdInfo")) is None:
        return NO_METADATA
    # A title that ArcGIS keeps in step with the data is only the file's name.
    titles = [*about.iterfind("idCitation/resTitle"), *root.iterfind("idinfo/citation/citeinfo/title")]
    makers = [one for one in about.iterfind("idCitation/citRespParty") if _code(one, "role") in _ARCGIS_MAKERS]
    axes = [one for one in root.iterfind("spatRepInfo/*/axisDimension") if one.get("type") in _ARCGIS_ROW_AND_COLUMN]
    return _metadata(
        titles=map(_text, sorted(titles, key=lambda title: title.get("Sync") == "TRUE")),
        abstracts=_texts(about, "idAbs", "idPurp"),
        keywords=_texts(about, "*/keyword"),
        terms=map(_text, _all(about, "resConst/*", "useLimit", "othConsts")),
        credits=distinct(_texts(about, "idCredit")) or [name for one in makers for name in _texts(one, "rpOrgName")],
        times=[
            (_first(time, ".//tmBegin", ".//tmPosition"), _first(time, ".//tmEnd", ".//tmPosition"))
            for time in about.iterfind("dataExt/tempEle")
        ],
        resolution=_length(about.iterfind("dataScale/scaleDist/value"))
        or _length(length for axis in axes for length in axis.iterfind("dimResol/value")),
    )


def _qgis(root: Element) -> Metadata:
    """A layer's style may hold its metadata too."""
    about = next(root.iterfind("resourceMetadata"), root)
    return _metadata(
        titles=_texts(about, "title"),
        abstracts=_texts(about, "abstract"),
        keywords=_texts(about, "keywords/keyword"),
        terms=_texts(about, "license", "constraints"),
        credits=_texts(about, "rights"),
        times=[
            (_first(time, "period/start", "instant"), _first(time, "period/end", "instant"))
            for time in about.iterfind("extent/temporal")
        ],
        resolution=None,
    )


def _metadata(
    *,
    titles: Iterable[str],
    abstracts: Iterable[str],
    keywords: Iterable[str],
    terms: Iterable[str],
    credits: Iterable[str],
    times: Iterable[tuple[str | None, str | None]],
    resolution: float | None,
) -> Metadata:
    title, abstract = (next(iter(distinct(texts)), None) for texts in (titles, abstracts))
    attribution = "; ".join(distinct(credits)) or None
    title = title and " ".join(title.split())
    return Metadata(title, abstract, distinct(keywords), license_in(terms), attribution, *span_of(times), resolution)


def _all(element: Element, parents: str, *paths: str) -> Iterator[Element]:
    return (found for parent in element.iterfind(parents) for path in paths for found in parent.iterfind(path))


def _texts(element: Element, *paths: str) -> list[str]:
    return [text for found in _all(element, ".", *paths) if (text := _text(found)).strip()]


def _first(element: Element, *paths: str) -> str | None:
    return next(iter(_texts(element, *paths)), None)


def _text(element: Element) -> str:
    """ISO wraps a text in its type, and puts translations beside it. They count only if there is no other."""
    translations = element.findall("PT_FreeText//LocalisedCharacterString")
    choices = (
        [*(child for child in element if child.tag != "PT_FreeText"), *translations] if translations else [element]
    )
    return next((text for one in choices if (text := "".join(one.itertext())).strip()), "")


def _with_link(element: Element) -> str:
    return _text(element) + "".join(f'<a href="{one.get("href")}">' for one in element.iterfind("Anchor[@href]"))


def _code(element: Element, path: str) -> str | None:
    return next((one.get("codeListValue") or one.get("value") for one in element.iterfind(f"{path}/*")), None)


def _length(elements: Iterable[Element]) -> float | None:
    return coarsest((element.text, element.get("uom")) for element in elements)
