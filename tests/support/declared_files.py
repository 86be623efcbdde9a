"""Installers' files on disk, as `cprec declared` reads them and as a cluster's code."""

import contextlib
import json
from dataclasses import dataclass

import yaml

from tests.support.world import cprec

RESAVED = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "quoted": lambda text: yaml.safe_dump_all(_as_text(text), default_style='"', sort_keys=False),
    "json": lambda text: "\n---\n".join(json.dumps(each, indent=2) for each in yaml.safe_load_all(text)),
}


def _as_text(text):
    return yaml.load_all(text, yaml.BaseLoader)


@dataclass
class Found:
    status: int
    places: dict
    err: str
    text: str

    @property
    def values(self):
        return {key: value for key, (value, _) in self.places.items()}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def read(folder, files):
    write(folder / "code", files)
    with contextlib.chdir(folder / "code"):
        result = cprec("declared", ".", "--format", "json")
    places = {(row["subject"], row["setting"]): (row["value"], row["declared_at"]) for row in result.json}
    return Found(result.status, places, " ".join(result.err.split()), result.out + result.err)


def declare(world, files):
    write(world.folder / "code", files)
    world.cluster["declared"] = ["code"]
