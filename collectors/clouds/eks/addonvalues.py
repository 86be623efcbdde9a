"""An add-on's `configurationValues`, which are JSON or YAML text. The cluster's and the code's must be read alike."""

import re

from schemas import yamltext
from schemas.errors import FileError
from schemas.records import Json
from schemas.secrets import Fingerprinter

# Vendors' add-ons take secrets under more names than Kubernetes does, and inside whole config files.
_WORDS = r"authorization|licen[cs]e[-_]?key|(?:app|auth|ingest|integration)[-_]?key|connection[-_]?string"
_SECRET_NAME = re.compile(rf"(?:{_WORDS})$", re.IGNORECASE)
_SECRET_INSIDE = re.compile(
    rf"""(?:{_WORDS}|passw(?:or)?d|secret|token|(?:api|access)[-_]?key)["']?(?:[ \t]*[:=]|[ \t])[ \t]*\S|bearer \S""",
    re.IGNORECASE,
)


def parsed_values(text: str, secrets: Fingerprinter) -> Json:
    """One mapping, or None when nothing is set. What is no mapping may hold anything, and becomes a fingerprint."""
    try:
        return _hidden(yamltext.load_mapping(text, "configurationValues"), secrets) or None
    except FileError:
        return secrets.of_text(text)


def _hidden(value: Json, secrets: Fingerprinter, is_secret: bool = False) -> Json:
    """With fingerprints for the secrets that `Fingerprinter.redact` would miss."""
    if isinstance(value, dict):
        label = str(value.get("name", ""))  # as in a list of environment variables
        return {
            key: _hidden(item, secrets, is_secret or bool(_SECRET_NAME.search(label if key == "value" else key)))
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_hidden(item, secrets, is_secret) for item in value]
    if value is None or value == "" or isinstance(value, bool):
        return value
    return secrets.of_text(str(value)) if is_secret or _SECRET_INSIDE.search(str(value)) else value
