"""Times as people type them, the types of settings, versions, and the names of settings."""

import re
from decimal import ROUND_UP, Context, Decimal
from typing import get_args

import msgspec

from schemas import paths, times, values, versions
from schemas.errors import CprecError
from schemas.secrets import Fingerprinter
from tests.fuzz.target import target

NOW = 1_800_000_000_000
SECRETS = Fingerprinter(b"key")
EXACT = Context(prec=200)
POWERS = dict(zip("numkMGTPE", (-9, -6, -3, 3, 6, 9, 12, 15, 18), strict=True))


def typed(data):
    """As a word of a command line arrives."""
    return data.decode(errors="surrogateescape")


@target(
    seeds=["2026-03-04T03:12:00.5+02:00", "2026-03-04 03:12 UTC", "20260304", "2026-W10-3", "1h 30.5 min ago", "now"],
    words=["Z", "T", " ago", "-", "+", ":", "0001", "9999", "weeks"],
)
def instants(data):
    text = typed(data)
    seconds = times.span(text)
    assert seconds is None or (seconds >= 0 and text.isascii())
    try:
        at = times.instant(text, NOW)
    except CprecError:
        return
    if at is not None:
        assert times.instant(times.iso(at), NOW) == at
        assert times.readable(at).endswith(" UTC")


def exact(text):
    number, suffix = re.fullmatch(r"(.*[0-9.])([A-Za-z]*)", text).groups()
    scale = 1024 ** ("KMGTPE".index(suffix[0]) + 1) if suffix[1:] else Decimal(f"1e{POWERS.get(suffix, 0)}")
    return EXACT.multiply(Decimal(number), scale).quantize(Decimal("1e-9"), ROUND_UP, EXACT)


@target(
    seeds=["1.5Gi 1536Mi", "100m 1e-1", "-1h30.5m 90s", "0x10 020", "1e3 1_0", "12.5% true", "a, b,"],
    words=["n", "E", "Ki", "e-99", "e99", "ns", "µs", "h", ".", "%"],
)
def setting_values(data):
    texts = data.decode(errors="replace").split(" ")[:4]
    for text in texts:
        for kind in get_args(values.ValueType):
            once = values.normalise(kind, text)
            assert values.normalise(kind, once) == once == msgspec.json.decode(msgspec.json.encode(once))
            assert values.fits(kind, once) == values.fits(kind, text)
        if values.fits("duration", text):
            assert values.nanoseconds(values.normalise("duration", text)) == values.nanoseconds(text)
        assert text.isascii() or not any(values.fits(kind, text) for kind in ("int", "float", "quantity"))
    amounts = [text for text in texts if values.fits("quantity", text) and "%" not in text]
    spelled = {(exact(text), values.normalise("quantity", text)) for text in amounts}
    assert all(exact(canonical) == amount for amount, canonical in spelled)
    assert len(spelled) == len(dict(spelled))


@target(seeds=["v1.33.4-eks-1", "1.033", "host:5000/etcd:3.5.21-0@sha256:12.34"], words=[".", "v", ":", "@"])
def version_numbers(data):
    for release in filter(None, (versions.release(typed(data)), versions.image_release(typed(data)))):
        assert versions.release(release) == release == ".".join(map(str, versions.order(release)))
        assert versions.minor(release) == tuple(versions.order(release)[:2])


@target(seeds=['a."b.c".d', 'a/"\\u00e9\\n"//x.y'], words=['"', ".", "/", "\\", "\\u", "\n"])
def setting_names(data):
    text = data.decode(errors="replace")
    for keys in (text.split("/"), paths.split(text)):
        assert paths.split(paths.join(keys)) == keys
        assert msgspec.json.encode(keys)


@target(
    seeds=["https://a:b@host/x?c=d&token=e", "-----BEGIN EC PRIVATE" + " KEY-----", "cprec-sha256-" + "0" * 64],
    words=["://", "@", "&sig=", ","],
)
def redaction(data):
    text = data.decode(errors="replace")
    settings = {"a": f"{text} https://u:hunter2@h/?key=hunter2 {text}", "b": [{"token": f"hunter2{text}"}]}
    assert "hunter2" in text or "hunter2" not in repr(SECRETS.redact(settings))
