"""Exporting a report, and reading it as its reader would."""

import csv
import io
import json
import zipfile
from html.parser import HTMLParser

from tests.support import past

HOSTILE = ("<script>alert(1)</script>", '=cmd("x")', "[a](//b) \u202e\n*c* `d`")


class Exported:
    def __init__(self, run, folder, *arguments):
        result = run("export", *arguments, "--force", "--output", folder / "out.zip")
        assert result.status == 0, result.err
        with zipfile.ZipFile(folder / "out.zip") as archive:
            names = [name for name in archive.namelist() if name.startswith(("report.", "oscal.")) or ".csv" in name]
            self.files = {name: archive.read(name) for name in names}
        self.json = json.loads(self.files["report.json"])
        self.cluster = self.json["clusters"][0]

    def rows(self, name):
        return list(csv.DictReader(io.StringIO(self.files[f"{name}.csv"].decode())))

    @property
    def page(self):
        page = _Page()
        page.feed(self.files["report.html"].decode())
        return page

    @property
    def oscal(self):
        return json.loads(self.files["oscal.json"])["assessment-results"]


class _Page(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tags, self._texts, self._section = [], {}, None

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag == "section" and "id" in dict(attributes):
            self._section = dict(attributes)["id"]

    def handle_data(self, data):
        self._texts.setdefault(self._section, []).append(data)

    def text(self, section):
        return " ".join("".join(self._texts[section]).split())


def export(world, start, end, *which):
    """Between two minutes of `past`."""
    period = ("--from", past.time(start), "--to", past.time(end))
    return Exported(world.run, world.folder, *(which or [world.cluster["name"]]), *period)


def hostile_estate(world):
    """Two clusters, with markup and formulas wherever someone else chooses the words. Recorded in minutes 0 and 5."""
    markup, formula, markdown = HOSTILE
    require = {"setting": "oidc-client-id", "set": False}
    control = {"id": "own-1", "title": markup, "subjects": "kube-apiserver", "require": require}
    (world.folder / "controls.yaml").write_text(json.dumps({"controls": [control]}))
    (world.folder / "waivers.yaml").write_text(json.dumps({"exclusions": [{"kind": "skew", "reason": formula}]}))
    world.settings["controls"] = ["controls.yaml"]
    for minute in (0, 5):
        for name in (markup, formula):
            world.cluster |= {"name": name, "labels": {"team": markdown}}
            past.record(world, minute)
        world.api.apply(past.binding(markup, markdown))
        world.flags({"oidc-client-id": formula, "oidc-username-claim": markdown, "oidc-groups-claim": markup})
