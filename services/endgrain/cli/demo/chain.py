"""The demo's supply chain: honest logs, a supplier's load with one stump checked, and planted frauds."""

import io
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from endgrain.basics.domain import HOST, Stage
from endgrain.custody.common.records import Declared, Delivery, Site
from endgrain.custody.common.words import FlagKind
from endgrain.imaging.metadata import Capture, position_block
from endgrain.ingest.origin import Origin
from endgrain.simulate.backdrops import conveyor, forest_floor
from endgrain.simulate.camera import photograph
from endgrain.simulate.chain import FRAME, STAGES, log_photos
from endgrain.simulate.cut import saw
from endgrain.simulate.tree import Stand, Tree

RIDGE, BROOK, HILL = "North ridge", "Alder brook", "Birch hill"
CENTRES = {RIDGE: (15.3120, 60.7410), BROOK: (15.3940, 60.7125), HILL: (15.3510, 60.7630)}
"""Longitude and latitude."""
SELLER = "Simulated seller"
KEEPERS = {RIDGE: HOST, BROOK: HOST, HILL: SELLER}
"""Who enters each site's papers and takes its forest photos. A seller's own give at most `attested`."""
UNCHECKED_TAG, CHECKED_TAG = "BH-301", "BH-302"
"""The seller's logs. The mill photographs the stump of the second."""
CLEAN_LOAD, MIXED_LOAD, DOUBTFUL_LOAD, SELLERS_LOAD = "D-1041", "D-1042", "D-1043", "D-1040"
LOADS = {CLEAN_LOAD: (RIDGE, 6), MIXED_LOAD: (BROOK, 4), DOUBTFUL_LOAD: (BROOK, 1), SELLERS_LOAD: (HILL, 8)}
"""Each delivery's declared site, and how many days before the last load it came."""
FELLED_DAYS_AGO = 20
CAMERA = "Disc bench"
EXIF_MARKER = b"\xff\xe1"
BOTH = (Stage.FOREST, Stage.SAWMILL)


@dataclass(frozen=True)
class Shot:
    name: str
    jpeg: bytes
    origin: Origin
    organisation: str = HOST

    def save(self, folder: Path) -> None:
        (folder / self.name).parent.mkdir(parents=True, exist_ok=True)
        (folder / self.name).write_bytes(self.jpeg)


@dataclass(frozen=True)
class Case:
    tag: str
    shots: list[Shot]
    declared_in: str | None
    planted: FlagKind | None = None


def sites(keeper: str = HOST) -> list[Site]:
    return [
        Site(
            name=name,
            supplier=f"Simulated forestry {number}" if keeper == HOST else keeper,
            country="SE",
            permit=f"DEMO-{number:04}",
            eudr_reference=f"DEMO-DDS-{number:04}",
            time_zone="Europe/Stockholm",
            plot={"type": "Polygon", "coordinates": [_outline(name, number)]},
        )
        for number, name in enumerate(CENTRES, start=1)
        if KEEPERS[name] == keeper
    ]


def deliveries(declared_in: Mapping[str, str | None], keeper: str = HOST) -> list[Delivery]:
    """Takes the delivery that declares each tag."""
    suppliers = {site.name: site.supplier for site in sites(keeper)}
    return [
        Delivery(
            name=name,
            site=site,
            supplier=suppliers[site],
            date=ago(days).date(),
            declared=[_declared(tag) for tag, load in declared_in.items() if load == name],
        )
        for name, (site, days) in LOADS.items()
        if site in suppliers
    ]


def sellers_papers() -> list[Delivery]:
    return deliveries(dict.fromkeys((UNCHECKED_TAG, CHECKED_TAG), SELLERS_LOAD), SELLER)


def _declared(tag: str) -> Declared:
    chance = _chance(1, tag)
    species = "Gran" if chance.random() < 0.6 else "Tall"
    return Declared(tag=tag, species=species, volume_m3=round(chance.uniform(0.2, 0.6), 2))


def cases(seed: int, honest: int) -> Iterator[Case]:
    """The first honest log is trimmed at the mill and has a disc sawn off it."""
    for place in range(honest):
        tag, number = (
            f"NR-{101 + place}",
            place + place // 4,
        )  # the simulator's every fifth log misses the forest
        photos = dict(log_photos(seed, number, BOTH if place else STAGES, trimmed=not place))
        shots = [_felled(tag, photos[Stage.FOREST], RIDGE), _received(tag, photos[Stage.SAWMILL], CLEAN_LOAD)]
        discs = (
            [] if place else [Shot(f"disc/{tag}.jpg", photos[Stage.DISC], Origin(Stage.DISC, camera=CAMERA))]
        )
        yield Case(tag, shots + discs, CLEAN_LOAD)
    yield from _sellers(seed)
    yield from _planted(seed)


def _sellers(seed: int) -> Iterator[Case]:
    for tag in (UNCHECKED_TAG, CHECKED_TAG):
        stages = (*BOTH, Stage.STUMP) if tag == CHECKED_TAG else BOTH
        photos = dict(log_photos(int(_chance(seed, tag).integers(2**32)), 1, stages))
        shots = [
            _felled(tag, photos[Stage.FOREST], HILL),
            _received(tag, photos[Stage.SAWMILL], SELLERS_LOAD),
        ]
        if stump := photos.get(Stage.STUMP):
            origin = replace(
                in_forest(tag, HILL), stage=Stage.STUMP, site=f"{SELLER}/{HILL}", taken_at=ago(2)
            )
            shots.append(Shot(f"stump/{tag}.jpg", with_position(stump, origin), origin))
        yield Case(tag, shots, SELLERS_LOAD)


def _planted(seed: int) -> Iterator[Case]:
    def felled(tag: str, site: str = BROOK, **moved: Any) -> Shot:
        return _felled(tag, _view(seed, tag, Stage.FOREST, site), site, **moved)

    def received(tag: str, load: str) -> Shot:
        return _received(tag, _view(seed, tag, Stage.SAWMILL, load), load)

    def changed(shot: Shot, **claims: object) -> Shot:
        return replace(shot, origin=replace(shot.origin, **claims))  # type: ignore[arg-type]

    yield Case("AB-201", [felled("AB-201"), received("AB-201", MIXED_LOAD)], MIXED_LOAD)
    yield Case("AB-202", [felled("AB-202")], MIXED_LOAD)
    yield Case("NR-190", [felled("NR-190", RIDGE), received("NR-190", MIXED_LOAD)], MIXED_LOAD)
    yield Case("stray", [received("stray", MIXED_LOAD)], None, FlagKind.NO_ORIGIN)
    rival = replace(felled("AB-203", RIDGE), name="forest/AB-203-rival.jpg")
    yield Case("AB-203", [felled("AB-203"), changed(rival, tag="NR-191")], None, FlagKind.TWO_SITES)
    twice = [felled("AB-204"), received("AB-204", MIXED_LOAD), received("AB-204", DOUBTFUL_LOAD)]
    yield Case("AB-204", twice, MIXED_LOAD, FlagKind.TWO_DELIVERIES)
    astray = felled("AB-205", latitude=CENTRES[BROOK][1] + 0.02)
    yield Case("AB-205", [astray, received("AB-205", DOUBTFUL_LOAD)], DOUBTFUL_LOAD, FlagKind.OUTSIDE_PLOT)
    late = changed(felled("AB-206"), taken_at=ago(1))
    yield Case("AB-206", [late, received("AB-206", MIXED_LOAD)], MIXED_LOAD, FlagKind.OUT_OF_ORDER)
    original, copy = felled("AB-207"), io.BytesIO()
    Image.open(io.BytesIO(original.jpeg)).save(copy, "JPEG", quality=80)
    resaved = _received("AB-207", copy.getvalue(), DOUBTFUL_LOAD)
    yield Case("AB-207", [original, resaved], DOUBTFUL_LOAD, FlagKind.REUSED_PHOTO)


def _view(seed: int, tag: str, stage: Stage, place: str) -> bytes:
    """Each tag is one cut end, and each place sees it anew."""
    wood, lens = _chance(seed, tag), _chance(seed, f"{tag} {place}")
    backdrop = forest_floor(lens, FRAME) if stage is Stage.FOREST else conveyor(_chance(seed, "mill"), FRAME)
    return photograph(lens, saw(wood, Tree(wood, Stand.random(wood))), backdrop)


def in_forest(spot: str, site: str) -> Origin:
    """Somewhere in the site's plot, on the day of felling."""
    east, north = _chance(0, spot).uniform(-1, 1, 2).tolist()
    longitude, latitude = CENTRES[site][0] + 0.002 * east, CENTRES[site][1] + 0.0007 * north
    return Origin(Stage.FOREST, site, taken_at=ago(FELLED_DAYS_AGO), latitude=latitude, longitude=longitude)


def _felled(tag: str, jpeg: bytes, site: str, **moved: Any) -> Shot:
    origin = replace(in_forest(tag, site), tag=tag, **moved)
    return Shot(f"forest/{tag}.jpg", with_position(jpeg, origin), origin, KEEPERS[site])


def with_position(jpeg: bytes, origin: Origin) -> bytes:
    """As a phone writes it. A typed position leaves an origin `claimed`."""
    block = position_block(Capture(None, origin.latitude, origin.longitude))
    return jpeg[:2] + EXIF_MARKER + (len(block) + 2).to_bytes(2) + block + jpeg[2:]


def _received(tag: str, jpeg: bytes, load: str) -> Shot:
    return Shot(
        f"sawmill/{load}/{tag}.jpg", jpeg, Origin(Stage.SAWMILL, delivery=load, taken_at=ago(LOADS[load][1]))
    )


def _outline(site: str, seed: int) -> list[list[float]]:
    reaches, (longitude, latitude) = np.random.default_rng(seed).uniform(0.7, 1.15, 11), CENTRES[site]
    turns = (2 * math.pi * corner / len(reaches) for corner in range(len(reaches)))
    return [
        [longitude + 0.005 * reach * math.cos(turn), latitude + 0.0017 * reach * math.sin(turn)]
        for reach, turn in zip(reaches, turns, strict=True)
    ]


def _chance(seed: int, name: str) -> np.random.Generator:
    return np.random.default_rng([seed, *name.encode()])


def ago(days: int) -> datetime:
    """Counted from the day on which the last load came."""
    return last_load(_started()) - timedelta(days=days)


def last_load(now: datetime) -> datetime:
    """All the loads come in one month, so early in a month they come at the end of the one before."""
    is_too_early = now.day <= max(days for _, days in LOADS.values())
    return now - timedelta(days=now.day) if is_too_early else now


@cache
def _started() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
