"""A file of Ansible variables, with a placeholder for all that only Ansible could work out."""

import re
from collections.abc import Iterator

import yaml

from collectors.iac.model import CodeFile
from collectors.kubeadm.fields import PLACEHOLDER, Field
from collectors.kubeadm.templates import mask
from schemas import yamltext
from schemas.errors import FileError
from schemas.records import Json
from schemas.yamltext import Keys, YamlDocument

Variables = dict[str, Field]
_TAGS = ("!vault", "!unsafe", "!vault-encrypted")
_JINJA = re.compile(r"\{[{%#]")
_SIGN = re.compile(r"[{$<@]|__")


def top_of(file: CodeFile) -> Field:
    """Raises FileError."""
    text = file.text
    try:
        documents = yamltext.load_all(text, file.path)
    except FileError:  # a template of the file may leave its placeholders unquoted
        if (masked := mask(text)).gaps or PLACEHOLDER not in masked.text:
            raise
        documents = yamltext.load_all(text := masked.text, file.path)
    if len(documents) > 1:
        raise FileError(file.path, documents[1].line(), "Ansible reads one document from a file. Join or split them.")
    document = documents[0] if documents else YamlDocument({})
    if not isinstance(document.value, dict):
        raise FileError(file.path, document.line(), "Ansible takes only `name: value` pairs here.")
    tagged = frozenset(_tagged(text)) if any(tag in text for tag in _TAGS) else frozenset()
    return Field(file.path, document, without_templates(document.value, (), tagged))


def without_templates(value: Json, keys: Keys = (), tagged: frozenset[Keys] = frozenset()) -> Json:
    if keys in tagged or (isinstance(value, dict) and value.keys() & {"__ansible_vault", "__ansible_unsafe"}):
        return PLACEHOLDER
    if isinstance(value, dict):
        return {_masked(key): without_templates(item, (*keys, key), tagged) for key, item in value.items()}
    if isinstance(value, list):
        return [without_templates(item, (*keys, index), tagged) for index, item in enumerate(value)]
    return _masked(value) if isinstance(value, str) else value


def _masked(text: str) -> str:
    """The rest of the text stays where it can, so that `--max-pods={{ pods }}` still names its flag."""
    if not _SIGN.search(text):
        return text
    masked = mask(text)
    if masked.gaps or "$ANSIBLE_VAULT" in text or _JINJA.search(masked.text) or "{#" in text:
        return PLACEHOLDER
    return masked.text


def _tagged(text: str) -> Iterator[Keys]:
    try:
        waiting: list[tuple[Keys, yaml.Node]] = [((), node) for node in yaml.compose_all(text, yaml.SafeLoader)]
    except yaml.YAMLError:  # JSON that is not YAML, which has no tags
        return
    while waiting:
        keys, node = waiting.pop()
        if node.tag in _TAGS:
            yield keys
        elif isinstance(node, yaml.SequenceNode):
            waiting += [((*keys, index), item) for index, item in enumerate(node.value)]
        elif isinstance(node, yaml.MappingNode):
            waiting += [(keys if key.value == "<<" else (*keys, key.value), item) for key, item in node.value]
