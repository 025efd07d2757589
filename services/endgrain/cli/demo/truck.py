"""The demo's truck load: one photo of a pile in the forest, and one of the truck at the mill's gate."""

import math
from dataclasses import dataclass, replace

import numpy as np

from endgrain.basics.arrays import Array
from endgrain.basics.domain import Stage
from endgrain.cli.demo.chain import RIDGE, Shot, ago, in_forest, sites, with_position
from endgrain.custody.common.records import Delivery
from endgrain.ingest.origin import Origin
from endgrain.simulate.camera import to_jpeg
from endgrain.simulate.pile import Pile, StackedLog, felled_logs
from endgrain.simulate.weather import weather

TRUCK = "D-1044"
LOG_LENGTH_M = 4.2
DIAMETERS_MM, THIN_MM = (250, 370), 85
MILLIMETRES_PER_PIXEL = 1.5
LOGS_TO_A_THIN_ONE = 12


@dataclass(frozen=True)
class PileShot:
    shot: Shot
    centres: dict[int, Array]
    """In pixels, by the number of the log."""


def papers(count: int) -> Delivery:
    """They leave out the stray log."""
    supplier = next(site.supplier for site in sites() if site.name == RIDGE)
    return Delivery(name=TRUCK, site=RIDGE, supplier=supplier, date=ago(0).date(), log_count=count - 1)


def photos(seed: int, count: int) -> tuple[PileShot, PileShot]:
    """A few of the logs are too thin to identify, and the last was never in the pile."""
    rng = np.random.default_rng([seed, *TRUCK.encode()])
    diameters = rng.uniform(*DIAMETERS_MM, count)
    diameters[: math.ceil(count / LOGS_TO_A_THIN_ONE)] = THIN_MM
    logs = felled_logs(rng, diameters.tolist(), side=384)
    pile, places = _photograph(rng, dict(enumerate(logs[:-1])), on_truck=False)
    aged = {number: replace(log, cut=weather(rng, log.cut, 0.4)) for number, log in enumerate(logs)}
    truck, new_places = _photograph(rng, aged, on_truck=True)
    at_pile = in_forest("pile", RIDGE)
    at_gate = Origin(Stage.SAWMILL, delivery=TRUCK, taken_at=ago(0))
    return (
        PileShot(Shot("forest/pile.jpg", with_position(pile, at_pile), at_pile), places),
        PileShot(Shot(f"sawmill/{TRUCK}/truck.jpg", truck, at_gate), new_places),
    )


def _photograph(
    rng: np.random.Generator, logs: dict[int, StackedLog], on_truck: bool
) -> tuple[bytes, dict[int, Array]]:
    order = rng.permutation(list(logs)).tolist()
    pile = Pile(rng, [logs[number] for number in order], 430 * math.sqrt(len(logs)), stagger=15)
    pile.on_truck = on_truck
    if on_truck:
        pile.add_marker(rng, np.array([pile.width / 2, 170, 0]))
    camera = pile.camera((400, 300), yaw=rng.uniform(-8, 8), fill=0.86)
    width = round(camera.millimetres_per_pixel / MILLIMETRES_PER_PIXEL * 100)
    camera = replace(camera, size=(4 * width, 3 * width))
    return to_jpeg(pile.photograph(rng, camera)), dict(zip(order, camera.project(pile.centres), strict=True))
