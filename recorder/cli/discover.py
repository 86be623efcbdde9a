def discover() -> None:
    """List the clusters that nothing records."""
