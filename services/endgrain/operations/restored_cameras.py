"""Giving a restored home its cameras, switched off, since the old system may still be taking their frames."""

import os
import tomllib
from contextlib import suppress
from pathlib import Path

import tomlkit
from tomlkit.exceptions import TOMLKitError

from endgrain.local.home import write_private
from endgrain.running.settings import Settings


def restore_cameras(settings: Settings, saved: Path) -> str:
    """Never over an existing camera file. Returns what the operator must know."""
    path, aside = settings.camera_file_path, settings.home / saved.name
    try:
        text, were_on = switched_off(saved.read_text("utf-8-sig"))
    except (OSError, ValueError):  # the error might quote a password
        return (
            f"The cameras are not restored: {saved} cannot be read. "
            f"Once the old system has stopped, put a corrected copy at {path}."
        )
    how = (
        "Once the old system has stopped, set `enabled = true` there for each; no restart is needed. "
        f"These were on: {', '.join(were_on) or 'none'}."
    )
    with suppress(OSError):
        if not os.path.lexists(path):
            write_private(path, text)
        if path.read_bytes() == text.encode():  # an interrupted restore may have written it
            return f"The cameras are in {path}, switched off. {how}"
    write_private(aside, text)
    if os.path.lexists(path):
        return (
            f"{path} exists and is left as it is, so its cameras run at the next start. "
            f"The backup's cameras are in {aside}, switched off."
        )
    return f"{path} cannot be written. Move {aside} there; its cameras are switched off. {how}"


def switched_off(text: str) -> tuple[str, list[str]]:
    """The file with every camera off, and the names of those that were on. Raises `ValueError`."""
    wanted = tomllib.loads(text)
    cameras = wanted.get("cameras", {})
    if not isinstance(cameras, dict) or not all(isinstance(each, dict) for each in cameras.values()):
        raise ValueError("a camera is not a table")
    were_on = [name for name, camera in cameras.items() if camera.get("enabled") is not False]
    for name in were_on:
        cameras[name]["enabled"] = False
    with suppress(TOMLKitError, ValueError):
        document = tomlkit.parse(text)
        for name in were_on:
            document["cameras"][name]["enabled"] = False
        if tomllib.loads(edited := document.as_string()) == wanted:
            return edited, were_on
    return tomlkit.dumps(wanted), were_on  # tomlkit cannot edit every layout, and then the comments are lost
