"""The shipped controls, and the user's."""

from collections.abc import Sequence

from recorder.setup import Setup
from schemas.config import located
from schemas.controls.model import Control
from schemas.controls.reading import read_controls, shipped
from schemas.errors import FileError


def controls_for(setup: Setup) -> Sequence[Control]:
    """A user's control cannot take a shipped one's id: a report would show their rule under the benchmark's number."""
    found = list(shipped())
    places = {control.id.lower(): "a shipped control" for control in found}
    for path in dict.fromkeys(located(setup.base, name) for name in setup.config.controls):
        for control, line in read_controls(path):
            if taken := places.get(control.id.lower()):
                raise FileError(str(path), line, f"the id {control.id!r} is that of {taken}. Choose another.")
            places[control.id.lower()] = f"the control at {path}:{line}"
            found.append(control)
    return found
