"""Version numbers, as components and image tags spell them."""

import re

_VERSION = re.compile(r"v?([0-9]{1,4})\.([0-9]{1,4})(?:\.([0-9]{1,6}))?(?![0-9])")


def release(text: str | None) -> str | None:
    """`v1.33.4-eks-1` as `1.33.4`; None when it is not a version."""
    match = _VERSION.match(text or "")
    return ".".join(str(int(number)) for number in match.groups() if number) if match else None


def minor(text: str | None) -> tuple[int, int] | None:
    match = _VERSION.match(text or "")
    return (int(match[1]), int(match[2])) if match else None


def order(text: str | None) -> list[int]:
    return [int(number) for number in (release(text) or "0").split(".")]


def image_release(image: str) -> str | None:
    """The version in an image's tag."""
    name = image.partition("@")[0].rpartition("/")[2]
    return release(name.partition(":")[2])
