def init() -> None:
    """Write a config."""
