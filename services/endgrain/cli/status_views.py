"""The system's state as a person reads it."""

from collections.abc import Mapping, Sequence

from endgrain.cli.output import console
from endgrain.cli.tables import add_row, new_table
from endgrain.local.supervisor import Service
from endgrain.queues.steps import Step
from endgrain.settings import Settings


def show_status(
    counts: Mapping[str, int], queues: Mapping[Step, int], settings: Settings, services: Sequence[Service]
) -> None:
    console.print("Photos  " + ", ".join(f"{count} {name}" for name, count in counts.items()), soft_wrap=True)
    console.print("Queues  " + ", ".join(f"{count} {step}" for step, count in queues.items()))
    for label, url in (("API", settings.api_url), ("Flower", settings.flower_url)):
        if url:
            console.print(f"{label:<8}{url}")
    if services:
        table = new_table("Service", "Process")
        for service in services:
            add_row(table, service.name, str(service.pid or "not running"))
        console.print(table)
