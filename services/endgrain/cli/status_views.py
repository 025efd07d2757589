"""The system's state as a person reads it."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Any

from endgrain.cli.output import console
from endgrain.cli.tables import add_row, new_table
from endgrain.domain import PhotoStatus
from endgrain.text import printable


def show_status(state: Mapping[str, Any]) -> None:
    for label, text in _lines(state):
        if text:
            console.print(f"{label:<9}{printable(text)}", soft_wrap=True)
    if state["cameras"]:
        table = new_table("Camera", "Stage", "Site", "Last frame", "State", "Problem")
        for each in state["cameras"]:
            last = f"{timedelta(seconds=each['quiet_seconds'])} ago" if each["last_frame"] else "never"
            condition = "silent" if each["silent"] else "faulty" if each["problem"] else "ok"
            add_row(table, each["name"], each["stage"], each["site"], last, condition, each["problem"] or "")
        console.print(table)
    if state["services"]:
        table = new_table("Service", "Process")
        for service in state["services"]:
            add_row(table, service["name"], str(service["pid"] or "not running"))
        console.print(table)


def _lines(state: Mapping[str, Any]) -> Iterator[tuple[str, str | None]]:
    yield "Photos", ", ".join(f"{state[name]} {name}" for name in ("received", *PhotoStatus))
    yield "Backlog", f"{state['backlog']}: " + ", ".join(f"{n} {step}" for step, n in state["queues"].items())
    if oldest := state["oldest_waiting"]:
        yield "Oldest", f"{oldest['photo']}, waiting for {timedelta(seconds=round(oldest['seconds']))}"
    yield "Rate", f"{state['photos_per_minute']} finished in the last minute"
    if state["webhook"]["error"]:
        yield "Webhook", f"{state['webhook']['waiting']} waiting: {state['webhook']['error']}"
    yield from (("API", state["api_url"]), ("Flower", state["flower_url"]), ("Metrics", state["metrics_url"]))
