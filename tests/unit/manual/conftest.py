from tests.support.fixtures import own_home

__all__ = ["own_home"]
