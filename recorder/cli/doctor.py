def doctor() -> None:
    """Try each source."""
