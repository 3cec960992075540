"""A dialect says how a file of text is written. It is a JSON object, and a user can state most of its keys."""

import json
from typing import Any

# The others are a reader's own notes.
_SHOWN = ("delimiter", "quote", "escape", "decimal", "skip", "header", "footer", "array", "encoding", "compression")


def shown(dialect: str) -> dict[str, Any]:
    found = json.loads(dialect or "{}")
    return {key: found[key] for key in _SHOWN if found.get(key) is not None}
