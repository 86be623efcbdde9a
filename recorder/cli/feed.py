def feed() -> None:
    """Feed."""
