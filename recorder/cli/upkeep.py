def backup() -> None:
    """Copy the database."""


def prune() -> None:
    """Drop old history."""


def redact() -> None:
    """Erase a value."""
