"""The shipped controls, and the user's."""

from collections.abc import Sequence

from recorder.setup import Setup
from schemas.controls.model import Control


def controls_for(setup: Setup) -> Sequence[Control]:
    return []
