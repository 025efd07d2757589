"""Fits the linear probe that tells whether an old leaf model holds rounded features, and checks it."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer
from leaves_data import Source, studio_photos
from safetensors.numpy import save_file
from sklearn.linear_model import Ridge

from endgrain.basics.arrays import Array
from endgrain.cli.runtime import start_models
from endgrain.leaves import weights
from endgrain.leaves.backbones.frozen import MobileNet
from endgrain.leaves.backbones.rounding import rounding_signs
from endgrain.leaves.cutout import NoLeaf
from endgrain.leaves.recipe import Recipe
from endgrain.leaves.retake import retaken
from endgrain.simulate.leaves import write_leaves

RIDGE = 1e-3
TAUGHT, CHECKED = 6, 8
"""Of each species."""


def both_ways(photos: Iterable[bytes]) -> Array:
    """(exact or rounded, photos, values)."""
    exact, rounded, rows = MobileNet(Recipe("mobilenet")), MobileNet(Recipe("mobilenet")), []
    rounded.rounded = True
    for photo in photos:
        with suppress(NoLeaf):
            rows.append([each.observe(photo)[: sum(MobileNet.parts)] for each in (exact, rounded)])
    return np.swapaxes(rows, 0, 1)


def by_species(source: Source, for_settings: bool) -> list[list[Path]]:
    rows = np.flatnonzero(source.for_settings == for_settings)
    return [
        [source.paths[row] for row in rows if source.species[row] == name]
        for name in np.unique(source.species[rows])
    ]


def main(data: Path) -> None:
    start_models(threads=1)
    with TemporaryDirectory() as folder:
        sources = [Source(data, name, Path(folder), Recipe("mobilenet")) for name in ("phone", "swedish")]
        real = [path for each in sources for own in by_species(each, True) for path in own[:TAUGHT]]
        drawn = sorted(write_leaves(Path(folder), seed=100)[0].glob("*/*"))
        photos = [path.read_bytes() for path in [*studio_photos(data), *real, *drawn]]
    seen = both_ways([*photos, *map(retaken, photos[::3])])
    probe = Ridge(RIDGE).fit(np.concatenate(seen), np.repeat([-1, 1], seen.shape[1]))
    save_file({"direction": probe.coef_, "offset": np.array([probe.intercept_])}, weights.ROUNDING)
    print(f"Fitted on {seen.shape[1]} pictures, of {len(photos)} leaves.")
    groups = [own[:CHECKED] for each in sources for own in by_species(each, False)]
    signs = [rounding_signs(both_ways(path.read_bytes() for path in own)) for own in groups]
    exact, rounded = np.hstack(signs)
    print(f"Of {len(exact)} leaves, {sum(exact > 0)} exact and {sum(rounded <= 0)} rounded are mistaken.")
    exact, rounded = np.transpose([np.median(own, axis=1) for own in signs])
    print(f"Medians of {len(groups)} species: exact to {exact.max():.2f}, rounded from {rounded.min():.2f}.")


if __name__ == "__main__":
    typer.run(main)
