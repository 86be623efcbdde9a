def controls() -> None:
    """Controls."""
