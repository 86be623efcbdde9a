"""Command lines as settings, read the way the components read them."""

import re
from collections.abc import Iterable, Mapping, Sequence

from collectors.shellwords import UNKNOWN
from schemas import paths
from schemas.catalogue.model import Defaults, Spec
from schemas.records import Document, Json, Origin
from schemas.secrets import Fingerprinter
from schemas.values import normalise

_SHORTHANDS = {"h": "help"}


def tokenise(arguments: Sequence[str], defaults: Defaults) -> list[tuple[str, str]]:
    """Each flag's name and text, in order. Only the flag's type tells `--x value` from a bare boolean."""
    pairs = []
    rest = list(reversed(arguments))
    while rest and (word := rest.pop()) != "--":
        if not word.startswith("-") or word == "-":
            continue
        if re.fullmatch(r"-v[0-9]+", word):
            word = f"-v={word[2:]}"
        name, equals, text = word.lstrip("-").partition("=")
        name = _SHORTHANDS.get(name, name.replace("_", "-"))
        if not equals:
            spec = defaults.flags.get(name)
            if spec is None:  # no component takes a positional argument, so a plain word is a value
                takes_value = bool(rest) and not re.match(r"-[^0-9]", rest[-1])
            else:
                takes_value = bool(rest) and spec.type != "bool" and spec.bare is None
            text = rest.pop() if takes_value else spec.bare if spec and spec.bare else "true"
        if name:
            pairs.append((name, text))
    return pairs


def typed(pairs: Iterable[tuple[str, str]], defaults: Defaults) -> dict[str, Json]:
    """Flags as typed settings. A repeated scalar takes its last value; lists and maps add up."""
    uses: dict[str, list[str]] = {}
    for name, text in pairs:
        uses.setdefault(name, []).append(text)
    settings: dict[str, Json] = {}
    for name, texts in uses.items():
        spec = Spec("map", item="bool") if name == "feature-gates" else defaults.flags.get(name)
        if spec is None:
            settings[paths.join([name])] = texts[0] if len(texts) == 1 else texts
        elif spec.type == "map":
            settings |= _map_settings(name, texts, spec)
        else:
            settings[name] = normalise(spec.type, texts)
    return settings


def _map_settings(name: str, texts: list[str], spec: Spec) -> dict[str, Json]:
    uses: dict[str, list[str]] = {}
    for pair in normalise("list", texts):
        # `Header:VALUE`, whose value is secret and may hold a `=`; `KEY=VALUE`; or `memory.available<1Gi`.
        key, _, text = pair.partition(":" if name == "manifest-url-header" else "=" if "=" in pair else "<")
        key = key.removeprefix("kube:") if name == "feature-gates" else key
        uses.setdefault(paths.join([name, key.strip()]), []).append(text.strip())
    settings = {setting: normalise(spec.item, values) for setting, values in uses.items()}
    return settings or {name: {}}  # an empty map is set, and takes the place of the default pairs


def flags_document(
    arguments: Sequence[str],
    defaults: Defaults,
    secrets: Fingerprinter,
    environment: Mapping[str, str] | None,
) -> Document:
    """The FLAGS part of a component other than the kubelet. `environment` is None when it is not known."""
    settings = typed((pair for pair in tokenise(arguments, defaults) if UNKNOWN not in pair[0]), defaults)
    complete = not _hides_flags(arguments, defaults)
    origins: dict[str, Origin] = {}
    if defaults.component == "etcd":
        variables = [
            (flag, text)
            for name, text in (environment or {}).items()
            if name.startswith("ETCD_") and text
            if (flag := name.removeprefix("ETCD_").lower().replace("_", "-")) in defaults.flags
            if flag != "version"  # images and scripts set ETCD_VERSION for themselves
        ]
        from_environment = typed(variables, defaults)
        origins = dict.fromkeys(from_environment.keys() - settings.keys(), "env")
        settings = from_environment | settings
        complete &= environment is not None
        if settings.get("config-file"):  # etcd then ignores all else, and only the file can tell
            settings, complete = {"config-file": settings["config-file"]}, False
    # Before redaction, which would give a secret that is not known a fingerprint.
    known = {name: value for name, value in settings.items() if not _is_unknown([*paths.split(name), value])}
    return Document(
        settings=secrets.redact(known),
        origin="flag",
        origins={name: origin for name, origin in origins.items() if name in known},
        complete=complete,
        unknown=tuple(sorted({paths.split(name)[0] for name in settings.keys() - known.keys()})),
    )


def _is_unknown(value: Json) -> bool:
    return any(map(_is_unknown, value)) if isinstance(value, list) else isinstance(value, str) and UNKNOWN in value


def _hides_flags(arguments: Sequence[str], defaults: Defaults) -> bool:
    """Whether a word that is not known, such as `$FLAGS`, is no flag's value, and so may be flags itself."""
    pairs = tokenise(arguments, defaults)
    values = sum(text.startswith(UNKNOWN) for _, text in pairs)
    words = sum(bool(re.match(rf"(-[^=]*=)?{UNKNOWN}", word)) for word in arguments)
    return words > values or any(UNKNOWN in name for name, _ in pairs)
