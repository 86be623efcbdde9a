"""A `token_file`, which is read at each use because something else renews it."""

from pathlib import Path

from collectors.kubernetes.access import content
from schemas.errors import SourceError


def read_token(path: Path) -> str:
    token = content(path, "the token file").decode(errors="replace").strip().removeprefix("\ufeff")
    if not token:
        raise SourceError(f"the token file {path} is empty. Write an access token to it.")
    # Checked here because the HTTP library's own complaint would quote it.
    if not token.isascii() or not token.isprintable() or " " in token:
        raise SourceError(f"the token file {path} holds more than a token. Write the access token alone to it.")
    return token
