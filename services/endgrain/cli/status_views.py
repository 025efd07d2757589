"""The system's state as a person reads it."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Any

from endgrain.basics.domain import PhotoStatus
from endgrain.cli.output import print_line
from endgrain.cli.tables import print_table


def show_status(state: Mapping[str, Any]) -> None:
    for label, text in _lines(state):
        if text:
            print_line(f"{label:<9}{text}")
    print_table(
        ("Camera", "Stage", "Site", "Last frame", "State", "Problem"), map(_camera_row, state["cameras"])
    )
    print_table(
        ("Service", "Process"), ((each["name"], each["pid"] or "not running") for each in state["services"])
    )


def _camera_row(camera: Mapping[str, Any]) -> tuple[object, ...]:
    last = f"{timedelta(seconds=camera['quiet_seconds'])} ago" if camera["last_frame"] else "never"
    condition = "silent" if camera["silent"] else "faulty" if camera["problem"] else "ok"
    condition = condition if camera["enabled"] else "switched off"
    return camera["name"], camera["stage"], camera["site"], last, condition, camera["problem"]


def _lines(state: Mapping[str, Any]) -> Iterator[tuple[str, str | None]]:
    yield "Photos", ", ".join(f"{state[name]} {name}" for name in ("received", *PhotoStatus))
    yield "Backlog", f"{state['backlog']}: " + ", ".join(f"{n} {step}" for step, n in state["queues"].items())
    if oldest := state["oldest_waiting"]:
        yield "Oldest", f"{oldest['photo']}, waiting for {timedelta(seconds=round(oldest['seconds']))}"
    yield "Rate", f"{state['photos_per_minute']} finished in the last minute"
    if state["webhook"]["error"]:
        yield "Webhook", f"{state['webhook']['waiting']} waiting: {state['webhook']['error']}"
    yield from (("API", state["api_url"]), ("Flower", state["flower_url"]), ("Metrics", state["metrics_url"]))
    yield "HTTPS", state["https_url"]
