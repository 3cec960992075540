"""A dataset's metadata in ISO 19115, as the XML of ISO 19139. The schema fixes the order of all elements."""

from contextlib import ExitStack
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from xml.etree.ElementTree import Element, indent, tostring

from lakecat.cells import xml_text
from lakecat.exports.locations import escaped
from lakecat.exports.metadata import (
    DatasetMetadata,
    crs_url,
    email_in,
    instant,
    license_url,
    metadata_of,
    placed_ids,
)
from lakecat.inventory.names import resolve
from lakecat.output_files import replacing
from lakecat.store.format import Connection
from lakecat_crawlers.records import Box

_NAMESPACES = {
    **{f"xmlns:{prefix}": f"http://www.isotc211.org/2005/{prefix}" for prefix in ("gmd", "gco", "gmx")},
    "xmlns:gml": "http://www.opengis.net/gml/3.2",
    "xmlns:xlink": "http://www.w3.org/1999/xlink",
}
_CODE_LISTS = "http://standards.iso.org/iso/19139/resources/gmxCodelists.xml"
_EDGES = {
    "westBoundLongitude": "west",
    "eastBoundLongitude": "east",
    "southBoundLatitude": "south",
    "northBoundLatitude": "north",
}


def as_iso(cursor: Connection, text: str) -> str:
    [dataset] = metadata_of(cursor, [resolve(cursor, text).id]).values()
    return _document(dataset, _last_commit(cursor))


def write_iso(cursor: Connection, folder: Path) -> list[Path]:
    """A file for each dataset that has a place. None is replaced until all are written."""
    stamp = _last_commit(cursor)
    datasets = {folder / f"{one.id}.xml": one for one in metadata_of(cursor, placed_ids(cursor)).values()}
    with ExitStack() as drafts:
        for path, dataset in datasets.items():
            drafts.enter_context(replacing(path)).write_text(_document(dataset, stamp), encoding="utf-8")
    return list(datasets)


def _last_commit(cursor: Connection) -> datetime | None:
    stamp: datetime | None = cursor.execute("SELECT max(committed_at) FROM commits").fetchall()[0][0]
    return stamp


def _document(dataset: DatasetMetadata, stamp: datetime | None) -> str:
    root = _within(
        "MD_Metadata",
        _text("fileIdentifier", dataset.id),
        _code("characterSet", "MD_CharacterSetCode", "utf8"),
        _code("hierarchyLevel", "MD_ScopeCode", "dataset"),
        _party("contact", dataset.owner, "pointOfContact") if dataset.owner else _unknown("contact"),
        _time("dateStamp", stamp),
        _text("metadataStandardName", "ISO 19115:2003/19139"),
        _reference_system(dataset.crs) if dataset.crs else None,
        _within("identificationInfo/MD_DataIdentification", *_identification(dataset)),
        _distribution(dataset),
    )
    root.attrib.update(_NAMESPACES)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _identification(dataset: DatasetMetadata) -> list[Element | None]:
    revised = _time("date", dataset.modified_at), _code("dateType", "CI_DateTypeCode", "revision")
    keywords = [_text("keyword", word) for word in dataset.keywords]
    extents = [_box(dataset.box)] if dataset.box else []
    extents += [_period(dataset.time_start, dataset.time_end)] if dataset.time_start or dataset.time_end else []
    return [
        _within(
            "citation/CI_Citation",
            _text("title", dataset.title or dataset.name),
            _within("date/CI_Date", *revised) if dataset.modified_at else _unknown("date"),
            _text("identifier/MD_Identifier/code", dataset.name),
        ),
        _text("abstract", dataset.description) if dataset.description else _unknown("abstract"),
        _text("credit", dataset.attribution) if dataset.attribution else None,
        _party("pointOfContact", dataset.owner, "owner") if dataset.owner else None,
        *(_party("pointOfContact", name, "pointOfContact") for name in dataset.contacts),
        _within("descriptiveKeywords/MD_Keywords", *keywords) if keywords else None,
        _constraints(dataset.license) if dataset.license else None,
        _resolution(dataset.resolution_metres) if dataset.resolution_metres else None,
        _unknown("language"),
        _within("extent/EX_Extent", *extents) if extents else None,
    ]


def _party(path: str, name: str, role: str) -> Element:
    email = email_in(name)
    return _within(
        f"{path}/CI_ResponsibleParty",
        _text("individualName", name),
        _text("contactInfo/CI_Contact/address/CI_Address/electronicMailAddress", email) if email else None,
        _code("role", "CI_RoleCode", role),
    )


def _reference_system(crs: str) -> Element:
    return _text(
        "referenceSystemInfo/MD_ReferenceSystem/referenceSystemIdentifier/RS_Identifier/code", crs, crs_url(crs)
    )


def _constraints(terms: str) -> Element:
    return _within(
        "resourceConstraints/MD_LegalConstraints",
        _code("useConstraints", "MD_RestrictionCode", "otherRestrictions"),
        _text("otherConstraints", terms, license_url(terms)),
    )


def _resolution(metres: float) -> Element:
    return _within("spatialResolution/MD_Resolution/distance", _leaf("gco:Distance", f"{metres:g}", {"uom": "m"}))


def _box(box: Box) -> Element:
    """West is greater than east across the antimeridian here too. A decimal may have no exponent."""
    edges = (
        _within(name, _leaf("gco:Decimal", f"{Decimal(str(getattr(box, edge))):f}")) for name, edge in _EDGES.items()
    )
    return _within("geographicElement/EX_GeographicBoundingBox", *edges)


def _period(start: datetime | None, end: datetime | None) -> Element:
    period = Element("gml:TimePeriod", {"gml:id": "data-time"})
    for tag, moment, if_open in (("gml:beginPosition", start, "unknown"), ("gml:endPosition", end, "now")):
        period.append(_leaf(tag, instant(moment) or "", {} if moment else {"indeterminatePosition": if_open}))
    return _within("temporalElement/EX_TemporalExtent/extent", period)


def _distribution(dataset: DatasetMetadata) -> Element | None:
    if not (dataset.format and (location := dataset.location())):
        return None
    return _within(
        "distributionInfo/MD_Distribution",
        _within("distributionFormat/MD_Format", _text("name", dataset.format), _unknown("version")),
        _within(
            "transferOptions/MD_DigitalTransferOptions/onLine/CI_OnlineResource",
            _within("linkage", _leaf("gmd:URL", escaped(location.place))),
            _text("name", location.layer) if location.layer else None,
        ),
    )


def _within(path: str, *children: Element | None) -> Element:
    """Elements of gmd, each within the one before, and the children within the last."""
    tag, _, rest = path.partition("/")
    element = Element(f"gmd:{tag}")
    element.extend([_within(rest, *children)] if rest else [child for child in children if child is not None])
    return element


def _leaf(tag: str, text: str, attributes: dict[str, str] | None = None) -> Element:
    element = Element(tag, {name: xml_text(value) for name, value in (attributes or {}).items()})
    element.text = xml_text(text)
    return element


def _text(path: str, text: str, url: str | None = None) -> Element:
    return _within(path, _leaf("gmx:Anchor", text, {"xlink:href": url}) if url else _leaf("gco:CharacterString", text))


def _code(path: str, code_list: str, value: str) -> Element:
    attributes = {"codeList": f"{_CODE_LISTS}#{code_list}", "codeListValue": value}
    return _within(path, _leaf(f"gmd:{code_list}", value, attributes))


def _time(name: str, moment: datetime | None) -> Element:
    return _within(name, _leaf("gco:DateTime", text)) if (text := instant(moment)) else _unknown(name)


def _unknown(name: str) -> Element:
    """For an element that the schema demands."""
    return Element(f"gmd:{name}", {"gco:nilReason": "unknown"})
