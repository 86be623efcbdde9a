"""The SQL views that users query."""

VIEWS: tuple[str, ...] = ()
