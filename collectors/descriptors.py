"""How many files and sockets the process may have open."""

import resource
from contextlib import suppress

_PLENTY = 65_536


def limit() -> int:
    return _finite(resource.getrlimit(resource.RLIMIT_NOFILE)[0])


def raise_limit() -> None:
    """The usual soft limit of 1,024 is there for programs that call select(), and any process may lift it."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if _finite(hard) > limit():
        with suppress(ValueError, OSError):  # macOS allows less than its hard limit says
            resource.setrlimit(resource.RLIMIT_NOFILE, (_finite(hard), hard))


def _finite(count: int) -> int:
    return _PLENTY if count == resource.RLIM_INFINITY else min(count, _PLENTY)
