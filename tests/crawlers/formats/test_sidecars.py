"""Documents that describe data, in each standard."""

import html
import json
import re
from datetime import UTC, datetime, timedelta

import pytest

from lakecat_crawlers import Metadata, UnreadableError
from lakecat_crawlers.formats.sidecars import read_sidecars, sidecar_paths
from lakecat_crawlers.formats.sidecars.values import coarsest, license_in, plain, span_of

QGIS = """<!DOCTYPE qgis PUBLIC 'http://127.0.0.1:9/qgis.dtd' 'SYSTEM'>
<qgis version="3.34"><title>Straßen</title><abstract>All roads.</abstract>
<keywords vocabulary="x"><keyword>roads</keyword></keywords><rights>© Tiefbauamt</rights>
<license>Creative Commons Attribution 4.0</license>
<extent><temporal><period><start>2023-01-01T00:00:00Z</start><end></end></period></temporal></extent></qgis>"""
ISO = """<gmd:MD_Metadata xmlns:gmd="a" xmlns:gco="b"><gmd:identificationInfo><gmd:MD_DataIdentification>
<gmd:citation><gmd:CI_Citation><gmd:title><gco:CharacterString/><gmd:PT_FreeText><gmd:textGroup>
<gmd:LocalisedCharacterString>Ortho</gmd:LocalisedCharacterString></gmd:textGroup></gmd:PT_FreeText></gmd:title>
<gmd:citedResponsibleParty><gmd:CI_ResponsibleParty><gmd:organisationName>Survey</gmd:organisationName>
<gmd:role><gmd:CI_RoleCode codeListValue="owner"/></gmd:role></gmd:CI_ResponsibleParty></gmd:citedResponsibleParty>
</gmd:CI_Citation></gmd:citation><gmd:resourceConstraints><gmd:MD_LegalConstraints><gmd:otherConstraints>
<gmx:Anchor xlink:href="https://creativecommons.org/publicdomain/zero/1.0/">Geen beperkingen</gmx:Anchor>
</gmd:otherConstraints></gmd:MD_LegalConstraints></gmd:resourceConstraints>
<gmd:spatialResolution><gmd:MD_Resolution><gmd:distance><gco:Distance uom="cm">25</gco:Distance></gmd:distance>
</gmd:MD_Resolution></gmd:spatialResolution></gmd:MD_DataIdentification></gmd:identificationInfo></gmd:MD_Metadata>"""
FGDC = """<metadata><dataIdInfo><idCitation><resTitle Sync="TRUE">dem.tif</resTitle></idCitation></dataIdInfo>
<idinfo><citation><citeinfo><title>Heights</title></citeinfo></citation>
<descript><abstract>REQUIRED: A brief narrative summary of the data set.</abstract></descript></idinfo>
<spdoinfo><direct>{}</direct></spdoinfo><spref><horizsys><planar><planci><coordrep><absres>30</absres></coordrep>
<plandu>meters</plandu></planci></planar></horizsys></spref></metadata>"""


def at(*parts):
    return datetime(*parts, tzinfo=UTC)


def before(*parts):
    return at(*parts) - timedelta(microseconds=1)


ROADS = Metadata("Straßen", "All roads.", ("roads",), "CC-BY-4.0", "© Tiefbauamt", at(2023, 1, 1))
ORTHO = Metadata("Ortho", license="CC0-1.0", attribution="Survey", resolution_metres=0.25)
DOCUMENTS = {
    "QGIS": (QGIS.encode(), ROADS),
    "UTF-16": (QGIS.encode("utf-16"), ROADS),
    "a wrong declaration after a blank line": (
        f'\r\n<?xml version="1.0" encoding="UTF-8"?>{QGIS}'.encode("cp1252"),
        ROADS,
    ),
    "a declared encoding": (
        '<?xml version="1.0" encoding="Shift_JIS"?><qgis><title>東京の道路</title></qgis>'.encode("shift_jis"),
        Metadata("東京の道路"),
    ),
    "ISO": (ISO.encode(), ORTHO),
    "a catalogue's answer": (f"<csw:Response>{ISO}</csw:Response>".encode(), ORTHO),
    "an answer with several records": (f"<csw:Response>{ISO}{ISO}</csw:Response>".encode(), Metadata()),
    "FGDC for a raster": (FGDC.format("Raster").encode(), Metadata("Heights", resolution_metres=30)),
    "FGDC for a vector layer": (FGDC.format("Vector").encode(), Metadata("Heights")),
    "no metadata": (b"<project><title>Build</title></project>", Metadata()),
}


@pytest.mark.parametrize(("content", "expected"), DOCUMENTS.values(), ids=DOCUMENTS)
def test_a_document(content, expected):
    assert read_sidecars([content]) == expected


def test_the_first_document_wins_and_the_others_fill_in():
    assert read_sidecars([QGIS.encode(), ISO.encode()]) == ROADS._replace(resolution_metres=0.25)
    assert ROADS.filled_from(Metadata(keywords=("b",), time_end=at(1999, 1, 1))) == ROADS._replace(
        keywords=("roads", "b")
    )


BROKEN = {
    "cut off": (QGIS[:-20], "not valid XML at line 5"),
    "empty": ("", "not valid XML"),
    "entities": ('<!DOCTYPE a [<!ENTITY b "c">]><qgis><title>&b;</title></qgis>', "entities"),
    "deep": ("<a>" * 1000, "nested"),
    "large": ("<metadata>" + " " * 2**24, "16 MiB"),
}


@pytest.mark.parametrize("case", BROKEN)
def test_broken_xml(case):
    with pytest.raises(UnreadableError, match=BROKEN[case][1]):
        read_sidecars([BROKEN[case][0].encode()])


def test_the_names_of_sidecars():
    assert sidecar_paths("a.b/roads.shp")[:3] == ["a.b/roads.shp.xml", "a.b/roads.qmd", "a.b/roads.xml"]
    assert {"ROADS.SHP.XML", "ROADS.qmd"} < set(sidecar_paths("ROADS.SHP.zip"))
    assert "a.xml" not in sidecar_paths("a.xml")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('<DIV STYLE="a"><P><SPAN>One &amp;\n two</SPAN></P><P>three</P></DIV><style>p {}</style>', "One & two\nthree"),
        ("depth < 5 and <depth> 2,\n   wrapped\n\nnext", "depth < 5 and <depth> 2, wrapped\nnext"),
        ("see ?a=1&copy=2", "see ?a=1&copy=2"),
        ("Not Specified", None),
    ],
)
def test_plain_text(text, expected):
    assert plain(text) == expected


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        (["Consult the licence", "CC BY", "https://creativecommons.org/licenses/by/4.0/"], "CC-BY-4.0"),
        (['See <a href="https://opendatacommons.org/licenses/odbl/">the terms</a>'], "ODbL-1.0"),
        (["CC BY 4.0, Geodata SA"], "CC-BY-4.0"),
        (["CC-BY-SA-3.0-IGO"], "CC-BY-SA-3.0-IGO"),
        (["CC BY 4.0", "For internal use"], "CC BY 4.0\nFor internal use"),
        (["CC0", "ODbL"], "CC0\nODbL"),
        (["None"], None),
    ],
)
def test_licences(statements, expected):
    assert license_in(statements) == expected


@pytest.mark.parametrize(
    ("ranges", "expected"),
    [
        ([("1996", "1996")], (at(1996, 1, 1), before(1997, 1, 1))),
        ([("199612", "1996-12")], (at(1996, 12, 1), before(1997, 1, 1))),
        ([("19960200", "19960229"), ("1990", "1991")], (at(1990, 1, 1), before(1996, 3, 1))),
        ([("2020-05-01T02:00:00+02:00", "Present"), ("2021", "2021")], (at(2020, 5, 1), None)),
        ([("unknown", None), ("2020-13", "0000"), ("2021", "2020")], (None, None)),
    ],
)
def test_times(ranges, expected):
    assert span_of(ranges) == expected


def test_lengths():
    units = "[ft_us]", "urn:ogc:def:uom:EPSG::9001", "units.xml#xpointer(//*[@gml:id='km'])", "arc-second", "hour", None
    expected = [0.762, 2.5, 2500, 77.3, 0, 0]
    assert [coarsest([("2,5", unit)]) or 0 for unit in units] == pytest.approx(expected, 1e-3)
    assert coarsest([("10", "m"), ("nan", "m"), ("60", "metres"), ("1,000", "m"), (None, "m")]) == 60


def test_the_corpus(shared):
    folder, licenses = shared / "corpus/metadata-xml", {}
    for path, expected in json.loads((folder / "expected_geo.json").read_bytes()).items():
        found = read_sidecars([(folder / path).read_bytes()])
        assert found.title == expected["title"]
        start = html.unescape(re.sub("<[^>]*>", "", expected["abstract_start"] or ""))
        assert " ".join((found.abstract or "").split()).startswith(start)
        days = [text and text.replace("-", "")[:8] for text in expected["time_range"] or (None, None)]
        assert [time and f"{time:%Y%m%d}" for time in (found.time_start, found.time_end)] == days
        if found.license == "CC-BY-4.0":
            licenses[path] = found.license
        else:
            assert set((found.license or "").splitlines()) == set(filter(None, map(plain, expected["use_constraints"])))
    assert list(licenses) == ["owslib/auscope-3d-model.xml", "owslib/iso_keywords_anchor.xml"]
