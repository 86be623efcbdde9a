def key() -> None:
    """Key."""
