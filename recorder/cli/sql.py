def sql() -> None:
    """Sql."""
