def who_can() -> None:
    """Who may do something."""


def what_can() -> None:
    """What someone may do."""
