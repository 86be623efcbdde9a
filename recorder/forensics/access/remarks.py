"""What an answer says beside its rows."""

from typing import Literal, NamedTuple


class Remark(NamedTuple):
    # `incomplete`: something that the recorder can read is missing, so rows may be too.
    level: Literal["incomplete", "warning", "note"]
    text: str
