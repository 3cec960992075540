"""Gathers a YAML file, and all that it includes, into declarations."""

import glob
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

from lakecat.declarations import yaml_files
from lakecat.declarations.selector import is_glob
from lakecat.declarations.store import Declaration
from lakecat.declarations.yaml_files import Document, Place
from lakecat.errors import InputError
from lakecat.governance.project_file import Project
from lakecat.quality.contracts.parser import declaration_of, is_contract

ROOT_NAMES = ("lakecat.yaml", "lakecat.yml")
_ENDINGS = (".yaml", ".yml")
# What may be written in place of an entry's keys.
_SHORT_FORMS = {"Source": "string", "Term": "string", "Home": ["string", "array"], "Relation": ["string", "array"]}
_SHORT_FORMS |= {"Gazetteer": ["string", "array"], "Connection": "string", "Mirror": ["string", "array"]}
_SHORT_FORMS |= {"Pipeline": "string", "Region": ["string", "array"], "Purpose": "string"}


class Entry(NamedTuple):
    """A declaration, and where it was written."""

    declaration: Declaration
    document: Document
    place: Place

    def error(self, text: str, *keys: str | int) -> InputError:
        return self.document.error((*self.place, *keys), text)

    def message(self, text: str, *keys: str | int) -> str:
        return self.document.message((*self.place, *keys), text)


@dataclass
class Gathered:
    """All that one path declares. `reporter` is the same in every checkout."""

    reporter: str
    entries: list[Entry] = field(default_factory=list)


def gather(paths: Sequence[str], catalog_folder: Path, encoding: str | None = None) -> list[Gathered]:
    seen: set[Path] = set()
    projects: dict[str, Gathered] = {}
    for root in [_root(Path(text).expanduser()) for text in paths] or [_root(Path(), must_have_root=True)]:
        names: list[str] = []
        entries = [entry for file in _files(root) for entry in _entries(file, seen, names, encoding)]
        reporter = f"yaml:{names[0] if names and root.is_file() else _usual_name(root, catalog_folder)}"
        projects.setdefault(reporter, Gathered(reporter)).entries += entries
    for project in projects.values():
        first: dict[tuple[str, str], Entry] = {}
        for entry in project.entries:
            if (other := first.setdefault(entry.declaration[:2], entry)).declaration != entry.declaration:
                raise entry.error(
                    f"This {entry.declaration.kind} is already declared at {other.message('merge the two entries.')}"
                )
        project.entries = list(first.values())
    return list(projects.values())


def _root(path: Path, must_have_root: bool = False) -> Path:
    if not path.exists():
        raise InputError(f"{path} does not exist. Name a YAML file or a folder.")
    root = next((path / name for name in ROOT_NAMES if (path / name).is_file()), path)
    if must_have_root and root == path:
        raise InputError(
            "There is no lakecat.yaml here. Name a file, or crawl your data and then write one with: "
            "lakecat export yaml -o lakecat.yaml"
        )
    return root


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = (file for file in sorted(path.rglob("*")) if file.suffix.lower() in _ENDINGS and file.is_file())
    return [file for file in found if not any(part.startswith(".") for part in file.relative_to(path).parts)]


def _usual_name(root: Path, catalog_folder: Path) -> str:
    root = root.resolve()
    top = next((folder for folder in root.parents if (folder / ".git").exists()), catalog_folder.resolve())
    return (root.relative_to(top) if root.is_relative_to(top) else root).as_posix()


def _entries(file: Path, seen: set[Path], names: list[str], encoding: str | None) -> Iterator[Entry]:
    if file.resolve() in seen:
        return
    seen.add(file.resolve())
    for document in yaml_files.read(file, encoding):
        if is_contract(document):
            yield Entry(declaration_of(document), document, ("id",))
            continue
        project = document.validated(Project)
        names += [project.project] if project.project else []
        yield from _sections(document, project)
        for number, pattern in enumerate(project.include):
            pattern = os.path.expanduser(pattern.replace("\\", "/"))
            matches = (
                [pattern]
                if (file.parent / pattern).exists()
                else glob.glob(pattern, root_dir=file.parent, recursive=True)
            )
            if not matches and not is_glob(pattern):
                raise document.error(("include", number), f"{file.parent / pattern} does not exist.")
            for match in sorted(matches):
                yield from (entry for one in _files(file.parent / match) for entry in _entries(one, seen, [], encoding))


def _sections(document: Document, project: Project) -> Iterator[Entry]:
    for key, described in Project.model_fields.items():
        extra: Any = described.json_schema_extra
        if not extra or not (section := getattr(project, key)):
            continue
        if isinstance(section, dict):
            found: list[tuple[Place, str, Any]] = [((key, name), name, one.body()) for name, one in section.items()]
        elif isinstance(section, list):
            found = [((key, number), _digest(one.body()), one.body()) for number, one in enumerate(section)]
        else:
            found = [((key,), key, section.body())]
        yield from (Entry(Declaration(extra["kind"], name, body), document, place) for place, name, body in found)


def _digest(body: object) -> str:
    return blake2b(json.dumps(body, sort_keys=True).encode(), digest_size=4).hexdigest()


def json_schema() -> dict[str, Any]:
    """For editors, which read `1` and `true` as a number and a boolean where lakecat takes the text."""

    def loosened(node: Any) -> Any:
        if isinstance(node, list):
            return [loosened(item) for item in node]
        if not isinstance(node, dict):
            return node
        node = {
            key: loosened(value)
            for key, value in node.items()
            if not (key in ("kind", "title") and isinstance(value, str))
        }
        if node.get("type") == "string" and not node.keys() & {"enum", "format", "const"}:
            return node | {"type": ["string", "number", "boolean"]}
        return node

    schema: dict[str, Any] = loosened(Project.model_json_schema())
    for name, short in _SHORT_FORMS.items():
        schema["$defs"][name] = {"anyOf": [{"type": short}, schema["$defs"][name]]}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "description": "What `lakecat apply` reads.",
    }
