"""Knows the usual licences of data by their names and addresses, and gives each its SPDX id."""

import re
from collections.abc import Sequence

_CREATIVE_COMMONS = re.compile(r"\b(?:cc|creative ?commons)(?=\W*(?:org|by|attribution|namensnennung|lizenz|licen))")
# The SA of a company's name is no part of a licence.
_CC_PARTS = {
    "NC": r"\bnc\b|non ?commercial|nicht ?kommerziell",
    "ND": r"\bnd\b|no ?deriv|keine bearbeitung",
    "SA": r"\b(?:by|nc|attribution|commercial|\d\.\d) sa\b|share ?alike|gleichen bedingungen",
}
_PORTED = re.compile(r"CC-BY(?:-NC)?(?:-ND|-SA)?-[1-3]\.[015]-[A-Z]{2,3}")
# The patterns are for text in lower case, with spaces for all signs but the point in a version.
_OTHERS = {
    "CC0-1.0": r"\bcc ?0\b|cc zero|publicdomain zero|creative commons zero",
    "CC-PDM-1.0": r"publicdomain mark|public domain mark|\bcc pdm\b",
    "ODbL-1.0": r"\bodbl\b|open database licen[cs]e",
    "ODC-By-1.0": r"\bodc by\b|open data commons attribution|opendatacommons org licenses by\b",
    "PDDL-1.0": r"\bpddl\b|public domain dedication (?:and )?licen[cs]e",
    "OGL-UK-3.0": r"\bogl (?:uk )?v?3|open government licen[cs]e (?:version |v)?3",
    "OGL-UK-2.0": r"\bogl (?:uk )?v?2|open government licen[cs]e (?:version |v)?2(?!.*canada)",
    "OGL-Canada-2.0": r"\bogl canada|open government licen[cs]e canada",
    "DL-DE-BY-2.0": r"\bdl (?:de by|by de) 2|datenlizenz deutschland namensnennung",
    "DL-DE-ZERO-2.0": r"\bdl (?:de zero|zero de) 2|datenlizenz deutschland zero",
    "etalab-2.0": r"\betalab|licence ouverte",
    "NLOD-2.0": r"\bnlod (?:no |en )?2",
    "CDLA-Permissive-2.0": r"\bcdla permissive 2",
    "CDLA-Permissive-1.0": r"\bcdla permissive 1",
    "CDLA-Sharing-1.0": r"\bcdla sharing 1",
    "Apache-2.0": r"\bapache (?:licen[cs]e )?(?:version )?2",
    "MIT": r"^mit(?: licen[cs]e)?$",
}
# Anyone may use, change and publish data under these, as the Open Definition asks.
_OPEN = (*_OTHERS, "CC-BY", "CC-BY-[0-9]*", "CC-BY-SA*", "public domain")
_LONGEST_NAME = 200


def identified(text: str) -> str:
    """The SPDX id of the one licence that a text names, or else the text."""
    return spdx_id(text) or text


def spdx_id(text: str) -> str | None:
    """That of the one licence that a text names. Long terms have none, since they may add conditions to it."""
    if len(text) > _LONGEST_NAME:
        return None
    if _PORTED.fullmatch(text):
        return text
    words = " ".join(re.findall(r"\d\.\d|[^\W_]+", text.lower()))
    found = [name for name, pattern in _OTHERS.items() if re.search(pattern, words)]
    if _CREATIVE_COMMONS.search(words) and re.search(r"\bby\b|attribution|namensnennung", words):
        parts = [part for part, pattern in _CC_PARTS.items() if re.search(pattern, words)]
        found += ["-".join(["CC-BY", *parts, *re.findall(r"\b[1-4]\.[05]\b", words)[:1]])]
    return found[0] if len(found) == 1 and not re.search(r"\b(not|except|nicht unter)\b", words) else None


def meant_by(given: str) -> Sequence[str]:
    """Globs for the licences that a search asks for. One with no version stands for every version."""
    if given.lower() == "open":
        return _OPEN
    return [given] if re.search(r"[*?\[]", given) else [name := identified(given), f"{name}-[0-9]*"]
