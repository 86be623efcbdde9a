"""Which major versions of terraform-aws-modules/eks a call can mean."""

import re

from collectors.terraform.constraints import bounds
from collectors.terraform.modules.call import Call
from collectors.terraform.modules.eks_data import SIGNS

_IN_SOURCE = re.compile(r"[?&](?:ref|version)=([^&]+)")
_ANY = range(100)


def majors(call: Call) -> list[int]:
    """Those that its version allows, less those that would refuse its inputs. A branch or a commit allows all."""
    in_source = _IN_SOURCE.search(call.source)
    low, high = bounds(call.version or (in_source[1] if in_source else ""))
    allowed = [major for major in _ANY if low[0] <= major and (major, 0, 0) < high] or list(_ANY)
    spans = [SIGNS[name] for name in call.inputs if name in SIGNS]
    return [major for major in allowed if all(first <= major <= last for first, last in spans)] or allowed
