"""Prints the layers of map files as JSON. `maps.py` runs it as a process of its own."""

import json
import sys
from collections.abc import Iterator
from typing import Any

import pyogrio
import pyogrio.errors
import pyogrio.raw


def layers_of(path: str, most_features: int) -> Iterator[dict[str, Any]]:
    for number, (name, geometry_type) in enumerate(pyogrio.list_layers(path)):
        if geometry_type is not None and name not in ("track_points", "route_points"):
            about, _, shapes, columns = pyogrio.raw.read(
                path, layer=number, force_2d=True, max_features=most_features, datetime_as_string=True
            )
            rows = zip(shapes, *(column.tolist() for column in columns), strict=True)
            features = [
                [shape and shape.hex(), dict(zip(about["fields"], row, strict=True))] for shape, *row in rows
            ]
            yield {"name": name, "crs": about["crs"], "features": features}


if __name__ == "__main__":
    most, *paths = sys.argv[1:]
    try:
        json.dump([list(layers_of(path, int(most))) for path in paths], sys.stdout, default=str)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, UnicodeDecodeError) as error:
        sys.exit(str(error).partition("; It might help")[0])
