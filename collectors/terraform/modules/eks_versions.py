"""Which major versions of terraform-aws-modules/eks a call can mean."""

import re

from collectors.terraform.modules.call import Call
from collectors.terraform.modules.eks_data import SIGNS

_CONSTRAINT = re.compile(r"\s*(=|!=|~>|>=?|<=?)?\s*v?(\d{1,2})((?:\.\d+){0,2})(?:[-+][\w.-]+)?\s*")
_REF = re.compile(r"[?&](?:ref|version)=([^&]+)")
_ANY = range(100)


def majors(call: Call) -> list[int]:
    """Those that its version allows, less those that would refuse its inputs."""
    ref = _REF.search(call.source)
    version = call.version or (ref[1] if ref else "")
    allowed = [major for major in _ANY if all(_allows(part, major) for part in version.split(","))] or list(_ANY)
    spans = [SIGNS[name] for name in call.inputs if name in SIGNS]
    return [major for major in allowed if all(first <= major <= last for first, last in spans)] or allowed


def _allows(constraint: str, major: int) -> bool:
    match = _CONSTRAINT.fullmatch(constraint)
    if not match:  # a branch or a commit
        return True
    named, rest = int(match[2]), match[3]
    return {
        "=": major == named,
        "!=": True,
        "~>": major == named if rest else major >= named,
        ">": major >= named,
        ">=": major >= named,
        "<": major <= named if rest.strip(".0") else major < named,
        "<=": major <= named,
    }[match[1] or "="]
