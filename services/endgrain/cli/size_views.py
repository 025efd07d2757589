"""Diameter classes and volume as a person reads them."""

from endgrain.cli.output import print_line
from endgrain.cli.tables import print_table
from endgrain.loads.volume import Sizes


def show_sizes(sizes: Sizes | None, count: int) -> None:
    if sizes:
        print_line(sizes.sentence(count))
        rows = (
            (
                f"{each.from_cm} to under {each.below_cm}",
                each.logs,
                each.volume_m3 and f"{each.volume_m3:.2f}",
            )
            for each in sizes.classes
        )
        print_table(("Diameter, cm", "Logs", "Volume, m³"), rows)
