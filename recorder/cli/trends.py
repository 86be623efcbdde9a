def trends() -> None:
    """Trends."""
