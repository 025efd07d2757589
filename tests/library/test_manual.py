"""The manual's links lead somewhere, and the commands, options and settings that it names exist."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from endgrain.cli.app import app
from endgrain.running.settings import ENV_PREFIX, Settings

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
COMMANDS = typer.main.get_command(app)
SETTINGS = {f"{ENV_PREFIX}{name.upper()}" for name in Settings.model_fields}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return BLOCK.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def faults_of(words):
    """Of a command line without its program."""
    command = COMMANDS
    while words and hasattr(command, "commands") and re.fullmatch(r"[a-z][a-z-]*", words[0]):
        if (name := words.pop(0)) not in command.commands:
            return [name]
        command = command.commands[name]
    known = {"--help", *(name for each in command.params for name in (*each.opts, *each.secondary_opts))}
    return [word for word in words if re.fullmatch(r"--?[a-z][a-z-]*", word) and word not in known]


@each_page
def test_links_and_pictures_lead_to_a_file_and_its_heading(page):
    broken = []
    for path, anchor in re.findall(r"]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


@each_page
def test_commands_options_and_settings_exist(page):
    scripts = [text.replace("\\\n", "") for kind, text in BLOCK.findall(page.read_text()) if kind == "sh"]
    quoted = [text.replace("\n", " ") for text in re.findall(r"`([^`]+)`", prose(page))]
    text = re.sub(r" #.*", "", "\n".join([*scripts, *quoted]))
    lines = re.findall(r"(?:^|[ (])(?:endgrain|\./run) (?!test\b)([^\n|)]*)", text, re.M)
    lines += [each for each in quoted if each.split(" ")[0] in COMMANDS.commands and " --" in each]
    assert {line: faults for line in lines if (faults := faults_of(shlex.split(line)))} == {}
    assert set(re.findall(rf"\b{ENV_PREFIX}[A-Z0-9_]+", page.read_text())) <= SETTINGS


def test_every_command_and_setting_is_in_the_reference():
    listed = re.findall(r"`([\w-]+)", (ROOT / "docs" / "commands.md").read_text())
    assert set(COMMANDS.commands) <= set(listed)
    assert set(re.findall(r"\w+", (ROOT / "docs" / "configuration.md").read_text())) >= SETTINGS
