def history() -> None:
    """History."""


def timeline() -> None:
    """Timeline."""
