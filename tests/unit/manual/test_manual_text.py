"""The manual says nothing that the product contradicts: its references, configs, options, links and sample output."""

import re
from urllib.parse import unquote

import pytest
import yaml

from recorder.cli import helptext
from recorder.cli.main import application
from recorder.configfile import read_config
from schemas.config import Config
from tests.support.manual import PAGES, TOP, blocks, tokens
from tests.support.world import cprec
from tools import reference, reference_commands, reference_config

COMMANDS = dict(reference_commands.commands(application()))
CONFIGS = {
    place: text
    for place, text in blocks("yaml").items()
    if re.match(rf"(#.*\n)*({'|'.join({*Config.__struct_fields__, 'defaults'} - {'waivers', 'controls'})}):", text)
}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(TOP)))


def test_the_generated_references_are_up_to_date():
    for path, text in reference.pages().items():
        assert path.read_text() == text, "run `make docs`"


def test_every_config_key_is_explained():
    for block in reference_config.blocks():
        assert set(reference_config.meanings(block.cls)) == {field.name for field in block.fields}, block.cls


@pytest.mark.parametrize("path", COMMANDS)
def test_every_command_has_help_with_an_example_that_can_be_pasted(path):
    command, shown = COMMANDS[path], cprec(*path.split()[1:], "-h")
    examples = helptext.parts(command.help)[1]
    assert shown.status == 0 and examples and all(param.help for param in command.params)
    assert all(line.startswith(path) and f"  {line}" in shown.out.splitlines() for line in examples)
    assert max(map(len, shown.out.splitlines())) <= 80


def test_an_option_is_spelled_alike_in_every_command():
    shapes = {}
    for command in COMMANDS.values():
        for param in command.params:
            if param.opts[0].startswith("--"):
                shapes.setdefault(param.opts[0], set()).add((tuple(param.opts), param.is_flag))
    assert {flag: found for flag, found in shapes.items() if len(found) > 1} == {}


@pytest.mark.parametrize("place", CONFIGS)
def test_a_documented_config_is_accepted(place, tmp_path):
    (tmp_path / "cprec.yaml").write_text(CONFIGS[place])
    written = yaml.safe_load(CONFIGS[place]).get("clusters", ())
    assert [each.name for each in read_config(tmp_path / "cprec.yaml").clusters] == [each["name"] for each in written]


@each_page
def test_commands_that_the_text_names_exist_and_take_its_options(page):
    for text in (token.content for token in tokens(page) if token.type == "code_inline"):
        if named := re.match(r"(?:sudo )?(cprec [a-z-]*[a-z])( [a-z]+)?", text):
            command = COMMANDS.get(named[1] + (named[2] or "")) or COMMANDS.get(named[1]) or application()
            known = {"--help", *(flag for param in command.params for flag in param.opts)}
            assert named[1] in COMMANDS or " -" in named[1], text
            assert set(re.findall(r"(?<= )--[a-z-]+", text)) <= known, text


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?s)```.*?```", "", page.read_text()))
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def links(page):
    for token in tokens(page):
        if (target := token.attrs.get("href") or token.attrs.get("src")) and "://" not in target:
            name, _, anchor = unquote(target).partition("#")
            yield (page.parent / name).resolve() if name else page, anchor


@each_page
def test_links_lead_somewhere(page):
    broken = [
        (file, anchor) for file, anchor in links(page) if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_every_page_is_listed_in_the_readme():
    assert set(PAGES[1:]) <= {file for file, _ in links(PAGES[0])}


def test_the_output_in_the_readme_is_the_demos(tmp_path):
    sample = next(text for place, text in blocks("text").items() if place.startswith("README"))
    assert sample in cprec("demo", "--db", tmp_path / "demo.db").out
