from collectors.deadline import Deadline
from schemas.config import Code


def fetch(code: Code, etag: str | None, deadline: Deadline) -> tuple[bytes, str | None] | None:
    """The object and its ETag; None if that is still `etag`. Raises SourceError."""
    return None
