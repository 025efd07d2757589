"""The features of a Shapefile, GeoPackage, KML, KMZ or GPX file, read by GDAL.

Many of GDAL's formats can name other files and hosts, and it tells a format by its content. So it runs in
a process of its own that has only these drivers, on copies whose names are ours.
"""

import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path, PurePosixPath
from typing import Any

import shapely

from endgrain.basics.errors import EndgrainError
from endgrain.custody.formats.faults import blaming
from endgrain.custody.formats.features import NAMES_A_FILE, CoordinateSystem, Feature
from endgrain.custody.formats.reading import Reading
from endgrain.sheets.archives import opened_archive

FORMS = {".shp": "Shapefile", ".gpkg": "GeoPackage", ".kml": "KML", ".gpx": "GPX"}
DRIVERS = {"ESRI Shapefile", "GPKG", "LIBKML", "GPX", "MEM"}
MOST_UNPACKED_BYTES = 200_000_000
MOST_MAPS = 200
MOST_FEATURES = 100_000
LONGEST_SECONDS = 120
LONGEST_FEATURE = 64_000_000
"""As the process writes it, in characters. That is about two million corners."""
LANGUAGE_BYTE = 29
"""In a .dbf file. Few programs set it to name the code page."""
DRAWING_PROPERTIES = {"tessellate", "extrude", "visibility", "drawOrder", "altitudeMode", "icon"}
"""GDAL gives every KML feature these."""

Files = dict[PurePosixPath, bytes]


def read_map(
    data: bytes, name: str, reading: Reading, most_features: int = MOST_FEATURES
) -> Iterator[Feature]:
    with tempfile.TemporaryDirectory() as folder:
        is_packed = data.startswith(b"PK") or name.lower().endswith((".zip", ".kmz"))
        files = _unpacked(data, name) if is_packed else {_lowered(name): data}
        maps = [path for path in files if path.suffix in FORMS]
        if not 0 < len(maps) <= MOST_MAPS:
            raise EndgrainError(f"{name} must hold 1 to {MOST_MAPS} Shapefile, GeoPackage, KML or GPX files.")
        with blaming(name):
            copies = [_copied(files, path, Path(folder, str(n)), reading) for n, path in enumerate(maps)]
            files = {path: each for path, each in files.items() if path.suffix == ".prj"}
            layers_by_map = _through_gdal(copies, folder, most_features)
        for path, layers in zip(maps, layers_by_map, strict=True):
            layers = [layer for layer in layers if layer["count"]]
            if path.suffix == ".gpx" and len(layers) > 1 and layers[0]["name"] == "waypoints":
                reading.note(f"The waypoints of {name} are not read, since it has a track or a route.")
                del layers[0]
            for layer in layers:
                place = f"{name}, {path.name}" if len(maps) > 1 else name
                place += f", layer {layer['name']}" if len(layers) > 1 else ""
                with blaming(place):
                    system = _system(files, path, layer)
                reading.form = f"{FORMS[path.suffix]} in {system.name}"
                yield from _features(layer, system, place)


def _lowered(name: str) -> PurePosixPath:
    return PurePosixPath(name.replace("\\", "/").lower())


def _unpacked(data: bytes, name: str) -> Files:
    with opened_archive(data, name, "a ZIP file") as archive:
        wanted = [
            member
            for member in archive.infolist()
            if (path := _lowered(member.filename)).suffix in (*FORMS, ".shx", ".dbf", ".prj", ".cpg")
            and not path.name.startswith("._")
        ]
        if sum(member.file_size for member in wanted) > MOST_UNPACKED_BYTES:
            raise EndgrainError(f"{name} unpacks to over {MOST_UNPACKED_BYTES // 10**6} MB.")
        # Only with a size does the library stop at what the archive has stated.
        return {_lowered(each.filename): archive.open(each).read(each.file_size + 1) for each in wanted}


def _copied(files: Files, path: PurePosixPath, stem: Path, reading: Reading) -> Path:
    copy = stem.with_suffix(path.suffix)
    copy.write_bytes(files[path])
    if path.suffix == ".shp":
        if lacking := [part for part in (".shx", ".prj") if path.with_suffix(part) not in files]:
            raise ValueError(
                f"the Shapefile lacks its {' and '.join(lacking)}. Send all its files in one ZIP file"
            )
        for part in (".shx", ".dbf", ".cpg"):  # the .prj is checked and read here
            if path.with_suffix(part) in files:
                stem.with_suffix(part).write_bytes(files[path.with_suffix(part)])
        table = files.get(path.with_suffix(".dbf"))
        if table and not files.get(path.with_suffix(".cpg"), b"").strip():
            stem.with_suffix(".cpg").unlink(missing_ok=True)
            if code_page := _code_page(table, path.name, reading):
                stem.with_suffix(".cpg").write_text(code_page)
    elif path.suffix == ".gpkg" or files[path].startswith(b"SQLite"):
        _check_package(copy)
    return copy


def _code_page(table: bytes, name: str, reading: Reading) -> str | None:
    """Of a Shapefile without a .cpg file. None leaves it to the table's own mark."""
    try:
        str(memoryview(table)[int.from_bytes(table[8:10], "little") :], "utf-8")  # its rows
    except UnicodeDecodeError:
        if any(table[LANGUAGE_BYTE : LANGUAGE_BYTE + 1]):
            return None
        reading.note(f"{name} has no .cpg file, so its text is read as Western European. Check the names.")
        return "1252"
    return "UTF-8"


def _check_package(path: Path) -> None:
    """A GeoPackage is a database, whose views and virtual tables can open other files."""
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as package:
            schema = package.execute(
                "SELECT type, lower(sql) FROM sqlite_master WHERE sql NOT NULL"
            ).fetchall()
            for kind, sql in schema:
                is_virtual = sql.startswith("create virtual")
                is_index = re.fullmatch(r'create virtual table ("[^"]*"|\w+) using rtree ?\([\w, ]*\)', sql)
                if kind == "view" or (is_virtual and not is_index):
                    raise ValueError(
                        "the GeoPackage has a view or a virtual table. Export its layer to a new one"
                    )
            for system in package.execute("SELECT * FROM gpkg_spatial_ref_sys"):
                if any(NAMES_A_FILE.search(str(field)) for field in system):
                    raise ValueError("its coordinate system refers to other files; export it as EPSG:4326")
    except sqlite3.Error as error:
        raise ValueError(f"it is not a GeoPackage: {error}") from None


def _through_gdal(copies: list[Path], folder: str, most_features: int) -> list[list[dict[str, Any]]]:
    import pyogrio

    skipped = ",".join(sorted(pyogrio.list_drivers().keys() - DRIVERS))
    inherited = {key: value for key, value in os.environ.items() if not key.startswith(("LIBKML", "OGR_"))}
    command = [sys.executable, "-P", "-m", f"{__package__}.gdal_process", str(most_features + 1)]
    try:
        done = subprocess.run(
            [*command, *map(str, copies)],
            env=inherited | {"GDAL_SKIP": skipped, "PROJ_NETWORK": "OFF", "OPENBLAS_NUM_THREADS": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=LONGEST_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise ValueError(f"it could not be read in {LONGEST_SECONDS} seconds") from None
    if done.returncode:
        cause = "".join(done.stderr.decode(errors="replace").strip().splitlines()[-1:])
        if re.search("memory|bad_alloc|too large", cause, re.IGNORECASE):
            raise ValueError("it takes too much memory to read. Split it, or export it as a GeoPackage")
        cause = re.sub(rf"'?{re.escape(folder)}/\d+\.\w+'?", "it is", cause)
        raise ValueError(f"it cannot be read as a map: {cause[:300].removesuffix('.') or 'it is damaged'}")
    layers: list[list[dict[str, Any]]] = json.loads(done.stdout)
    if sum(layer["count"] for each in layers for layer in each) > most_features:
        raise ValueError(f"it has over {most_features:,} features")
    return layers


def _system(files: Files, path: PurePosixPath, layer: dict[str, Any]) -> CoordinateSystem:
    if path.suffix == ".shp":
        return CoordinateSystem(files[path.with_suffix(".prj")].decode("utf-8-sig", "replace").strip())
    if not layer["crs"] or "Undefined" in layer["crs"]:
        raise ValueError("it does not say which coordinate system it is in")
    return CoordinateSystem(layer["crs"])


def _features(layer: dict[str, Any], system: CoordinateSystem, place: str) -> Iterator[Feature]:
    with Path(layer["file"]).open() as file:
        for number in range(1, layer["count"] + 1):
            with blaming(own := f"{place}, feature {number}"):
                if not (line := file.readline(LONGEST_FEATURE)).endswith("\n"):
                    raise ValueError("it is too detailed; simplify it")
                written, properties = json.loads(line)
                shape = written and shapely.from_wkb(written, on_invalid="fix")
                if shape is None:
                    raise ValueError("it has no geometry")
                given = {key: each for key, each in properties.items() if key not in DRAWING_PROPERTIES}
                found = Feature(own, system.in_wgs84(shape), given)
            yield found
