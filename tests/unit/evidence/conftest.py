from tests.support.fixtures import make_world, own_home, world

__all__ = ["make_world", "own_home", "world"]
