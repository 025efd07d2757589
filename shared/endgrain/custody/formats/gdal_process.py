"""Writes each layer of map files as JSON lines, and prints a list of them. `maps.py` runs it as a process."""

import json
import resource
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyogrio
import pyogrio.errors
import pyogrio.raw

MOST_BYTES = 700_000_000
"""Of memory. GDAL holds a whole KML file, at many times its size."""


def layers_of(path: str, most_features: int) -> Iterator[dict[str, Any]]:
    for number, (name, geometry_type) in enumerate(pyogrio.list_layers(path)):
        if geometry_type is not None and name not in ("track_points", "route_points"):
            about, _, shapes, columns = pyogrio.raw.read(
                path, layer=number, force_2d=True, max_features=most_features, datetime_as_string=True
            )
            with Path(f"{path}.{number}.jsonl").open("w") as file:
                for shape, *row in zip(shapes, *(column.tolist() for column in columns), strict=True):
                    feature = [shape and shape.hex(), dict(zip(about["fields"], row, strict=True))]
                    print(json.dumps(feature, default=str), file=file)
            yield {"name": name[:100], "crs": about["crs"], "count": len(shapes), "file": file.name}


if __name__ == "__main__":
    most, *paths = sys.argv[1:]
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    resource.setrlimit(resource.RLIMIT_FSIZE, (MOST_BYTES, MOST_BYTES))
    try:
        json.dump([list(layers_of(path, int(most))) for path in paths], sys.stdout)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, UnicodeDecodeError) as error:
        sys.exit(str(error).partition("; It might help")[0])
