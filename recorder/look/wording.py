"""Lengths of time and shares, for people."""

_UNITS = (("d", 86_400_000), ("h", 3_600_000), ("min", 60_000), ("s", 1000))


def duration(milliseconds: int) -> str:
    """In its two largest units, such as `3 d 4 h`."""
    if milliseconds < 1000:
        return "under 1 s" if milliseconds else "0 s"
    milliseconds = round(milliseconds, -3)
    index, (name, size) = next(item for item in enumerate(_UNITS) if milliseconds >= item[1][1])
    whole, rest = divmod(milliseconds, size)
    smaller = [f"{rest // length} {unit}" for unit, length in _UNITS[index + 1 : index + 2] if rest >= length]
    return " ".join([f"{whole} {name}", *smaller])


def share(part: int, whole: int) -> str:
    """It is never rounded to all or to nothing."""
    if part in (0, whole):
        return "100%" if part else "0%"
    tenths = part * 1000 // whole
    return f"{tenths / 10:g}%" if tenths else "<0.1%"
