"""Helm charts, rendered with the user's own program."""

import json
import os
import re
import tempfile
from copy import deepcopy
from pathlib import Path

from collectors.deadline import Deadline
from collectors.iac.entries import read_file
from collectors.iac.programs import output_of
from schemas import paths, yamltext
from schemas.config import Code, located
from schemas.objects.documents import tree_of
from schemas.records import Json

CHART = "Chart.yaml"
_FIX = "Run `helm template` on the chart to see why. A `helm` entry can give it `values`."
_SOURCE = re.compile(r"^---\n# Source: [^/\n]+/(.+)$", re.MULTILINE)


def is_library(path: Path, name: str) -> bool:
    """Raises FileError."""
    return yamltext.load_mapping(read_file(path, name).text, name).get("type") == "library"


def render(chart: str, code: Code, base: Path, deadline: Deadline) -> bytes:
    command = ["helm", "template", f"--namespace={code.namespace or 'default'}", "--include-crds"]
    command += [f"--kube-version={code.kube_version}"] if code.kube_version else []
    command += [f"--values={located(base, name).absolute()}" for name in code.values]
    # A file keeps the values out of the process list, and needs none of the escapes of --set.
    with tempfile.NamedTemporaryFile("w", suffix=".json") as values:
        json.dump(_nested(code.set), values)
        values.flush()
        command += [f"--values={values.name}", "--", code.release or _release(chart), chart]
        hidden = [values.name, *(str(value) for _, value in paths.leaves(code.set))]
        return output_of(command, base, deadline, _FIX, hidden=hidden)


def _release(chart: str) -> str:
    name = re.sub(r"(-v?[0-9][\w.+-]*)?\.tgz$|:[^:]*$", "", Path(os.path.normpath(chart)).name)
    return re.sub(r"[^a-z0-9]+", "-", name.lower())[:53].strip("-") or "release-name"


def _nested(settings: dict[str, Json]) -> dict[str, Json]:
    """Names are as for Helm's --set, where a backslash escapes a dot."""
    keys = ([key.replace("\\.", ".") for key in re.split(r"(?<!\\)\.", name)] for name in settings)
    return tree_of(dict(zip(map(paths.join, keys), deepcopy(settings).values(), strict=True)))


def templates(output: str) -> tuple[list[int], list[str]]:
    """The lines that divide Helm's output into stretches, and the file inside the chart that each came from."""
    starts, names, line, position = [], [""], 1, 0
    for match in _SOURCE.finditer(output):
        line += output.count("\n", position, match.start())
        position = match.start()
        starts.append(line)
        names.append(match[1])
    return starts, names
