"""What all the modules under one root share while they are evaluated."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from collectors.iac.entries import Listed
from collectors.terraform.hcl.budget import Budget
from collectors.terraform.hcl.disk import Disk
from collectors.terraform.hcl.module import Module, load
from collectors.terraform.hcl.sources import Downloads
from collectors.terraform.hcl.variables import Given, inputs_of

T = TypeVar("T")


class Run:
    def __init__(self, root: Listed, given: Given, disk: Disk) -> None:
        self.root, self.disk, self.budget = root, disk, Budget()
        self.downloads = Downloads(root, disk)
        self.inputs = inputs_of(root, given, disk, self.budget)
        self.notes: list[str] = []
        self._modules: dict[str, Module] = {}
        self._results: dict[Hashable, Any] = {}
        self._under_way: dict[Hashable, bool] = {}  # whether each has been asked for again meanwhile

    def module(self, folder: Listed) -> Module:
        if folder.real not in self._modules:
            self._modules[folder.real] = load(folder, self.disk)
        return self._modules[folder.real]

    def once(self, key: Hashable, work: Callable[[], T], in_a_circle: T) -> T:
        """A circle need be no mistake: a module that is known by its inputs takes all of them at once."""
        if key in self._under_way:
            self._under_way[key] = True
            return in_a_circle
        if key not in self._results:
            earlier, self._under_way[key] = len(self._results), False
            try:
                result = work()
            finally:
                if self._under_way.pop(key):  # what was worked out meanwhile had to do without this
                    while len(self._results) > earlier:
                        self._results.popitem()
            self._results[key] = result
        found: T = self._results[key]
        return found
