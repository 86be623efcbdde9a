"""Whether a value passes a test. None: the value is not of the kind that the test can judge."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from fractions import Fraction

from recorder.compare import networks
from recorder.compare.clouds.settings import ResourceSettings
from recorder.compare.effective import Settings
from schemas import values
from schemas.controls.model import Test
from schemas.controls.operands import magnitude, mode_bits
from schemas.loose import mappings, strings
from schemas.records import Json
from schemas.state import canonical

_SOUND_PROVIDERS = {"aescbc", "secretbox", "kms"}


class Trial:
    def __init__(self, settings: Settings, test: Test, value: Json) -> None:
        self._settings, self._setting = settings, test.setting
        self._operator, self.value, self.operand = test.operator, value, test.operand

    def passes(self) -> bool | None:
        return _OPERATORS[self._operator](self)

    def same(self, other: Json) -> bool:
        return self._settings.same(self._setting, self.value, self._typed(other))

    def is_set(self) -> bool:
        return not values.is_empty(self._settings.comparable(self._setting, self.value))

    def items(self, value: Json) -> set[bytes]:
        value = self._typed(value)
        listed = value if isinstance(value, list) else [] if values.is_empty(value) else [value]
        found = {canonical(item) for item in listed}
        return {item.lower() for item in found} if isinstance(self._settings, ResourceSettings) else found

    def excess(self) -> Fraction | None:
        """Of the value over the operand."""
        as_duration = str(self.value).endswith("s")  # as each is spelled once it is canonical; 5m may be either
        have, bound = magnitude(self.value, as_duration), magnitude(self.operand, as_duration)
        return None if have is None or bound is None else have - bound

    def _typed(self, value: Json) -> Json:
        baseline = self._settings.baseline
        return values.normalise(baseline.defaults.type_of(baseline.name(self._setting)), value) if baseline else value


def _bounded(trial: Trial, sign: int) -> bool | None:
    if values.is_empty(trial.value):
        return False
    excess = trial.excess()
    return None if excess is None else excess * sign >= 0


def _fits(trial: Trial) -> set[bool]:
    """Whether each item matches the glob."""
    items = trial.value if isinstance(trial.value, list) else [] if values.is_empty(trial.value) else [trial.value]
    return {fnmatchcase(str(item), trial.operand) for item in items}


def _mode(trial: Trial) -> bool | None:
    bits = mode_bits(trial.value)
    return None if bits is None else not bits & ~int(trial.operand, 8)


def _encrypts(trial: Trial) -> bool:
    """The first entry that names a resource counts, and its first provider is the one that writes."""
    names = {trial.operand, f"*.{trial.operand.partition('.')[2]}", "*.*"}
    entry = next((item for item in mappings(trial.value) if names.intersection(strings(item.get("resources")))), {})
    return any(_SOUND_PROVIDERS.intersection(first) for first in list(mappings(entry.get("providers")))[:1])


_OPERATORS: dict[str, Callable[[Trial], bool | None]] = {
    "equals": lambda trial: trial.same(trial.operand),
    "not_equals": lambda trial: not trial.same(trial.operand),
    "one_of": lambda trial: any(map(trial.same, trial.operand)),
    "set": lambda trial: trial.is_set() == trial.operand,
    "includes": lambda trial: trial.items(trial.operand) <= trial.items(trial.value),
    "excludes": lambda trial: trial.items(trial.operand).isdisjoint(trial.items(trial.value)),
    "only": lambda trial: set() < trial.items(trial.value) <= trial.items(trial.operand),
    "at_least": lambda trial: _bounded(trial, 1),
    "at_most": lambda trial: _bounded(trial, -1),
    "matches": lambda trial: _fits(trial) == {True},
    "not_matches": lambda trial: True not in _fits(trial),
    "mode": _mode,
    "restricts": lambda trial: bool(trial.value) and not networks.opens([], trial.value, ()),
    "encrypts": _encrypts,
}
