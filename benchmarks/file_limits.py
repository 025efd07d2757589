"""The peak memory and the CPU time of reading large and hostile files. All of them are simulated.

    python benchmarks/file_limits.py [CASE]...

Each file is read in a process of its own, which does not touch a database.
"""

import io
import json
import math
import resource
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterable
from pathlib import Path

import xlsxwriter

NOTE = ("Delivery", "Tag", "Site", "Supplier", "Date", "Species", "Length (cm)", "Diameter (mm)", "Volume")


def note_rows(count: int, each: int = 10_000) -> Iterable[tuple[object, ...]]:
    yield NOTE
    for n in range(count):
        sizes = 300 + n % 250, 150 + n % 301, (100 + n % 701) / 1000
        yield f"D-{n // each}", f"T{n:08}", "North ridge", "Tall & Co", "2026-12-30", "Spruce", *sizes


def as_text(rows: Iterable[tuple[object, ...]]) -> bytes:
    return "".join(",".join(map(str, row)) + "\n" for row in rows).encode()


def as_workbook(rows: Iterable[tuple[object, ...]], stray: str | None = None) -> bytes:
    with xlsxwriter.Workbook(out := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
        if stray:
            sheet.write(stray, "x")
    return out.getvalue()


def repeated_string() -> bytes:
    """One shared string of 30,000 letters, in 50,000 cells."""
    small, out = zipfile.ZipFile(io.BytesIO(as_workbook([("x" * 30_000,)]))), io.BytesIO()
    rows = b'<row><c t="s"><v>0</v></c></row>' * 50_000
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in small.namelist():
            archive.writestr(name, small.read(name).replace(b"</sheetData>", rows + b"</sheetData>"))
    return out.getvalue()


def harvest(stems: int, spare_diameters: int) -> bytes:
    """Four logs a stem. Real files have many measures that are not read."""
    spare = '<LogDiameter logDiameterCategory="Mid ub">201</LogDiameter>' * spare_diameters
    logs = "".join(
        f'<Log><LogKey>{key}</LogKey><LogVolume logVolumeCategory="m3sob">0.21</LogVolume>'
        '<LogVolume logVolumeCategory="m3sub">0.19</LogVolume><LogMeasurement>'
        f'<LogDiameter logDiameterCategory="Top ob">220</LogDiameter>{spare}<LogLength>430</LogLength>'
        "</LogMeasurement></Log>"
        for key in range(4)
    )
    body = "".join(
        f"<Stem><StemKey>{key}</StemKey><ObjectKey>1</ObjectKey><HarvestDate>2026-04-22T13:00:00+02:00"
        "</HarvestDate><StemCoordinates><Latitude>60.1</Latitude><Longitude>15.1</Longitude></StemCoordinates>"
        f"<SingleTreeProcessedStem>{logs}</SingleTreeProcessedStem></Stem>"
        for key in range(stems)
    )
    machine = f"<Machine><MachineKey>M</MachineKey>{body}</Machine>"
    return f"<HarvestedProduction>{machine}</HarvestedProduction>".encode()


def plots(count: int, corners: int) -> bytes:
    turns = [2 * math.pi * n / corners for n in (*range(corners), 0)]
    features = (
        {
            "properties": {"name": f"Site {n}"},
            "geometry": {
                "type": "Polygon",
                "coordinates": [[[15 + n / 1e4 + math.cos(t) / 500, 60 + math.sin(t) / 999] for t in turns]],
            },
        }
        for n in range(count)
    )
    return f'{{"features": [{",".join(map(json.dumps, features))}]}}'.encode()


CASES = {
    "stray-cell.xlsx": ("deliveries", lambda: as_workbook(note_rows(2), "S1048576")),
    "repeated-string.xlsx": ("deliveries", repeated_string),
    "20000-rows.xlsx": ("deliveries", lambda: as_workbook(note_rows(20_000))),
    "96-MB.csv": ("deliveries", lambda: as_text(note_rows(1_390_000))),
    "long-rows.csv": ("deliveries", lambda: as_text((*row, "å" * 9) for row in note_rows(1_050_000))),
    "too-long-delivery.csv": ("deliveries", lambda: as_text(note_rows(100_000, 100_000))),
    "most-rows.csv": ("deliveries", lambda: as_text(note_rows(199_999))),
    "most-deliveries.csv": ("deliveries", lambda: as_text(note_rows(199_999, 4))),
    "most-logs.csv": ("logs", lambda: as_text((row[1], row[2], *row[5:]) for row in note_rows(199_999))),
    "97-MB.hpr": ("logs", lambda: harvest(25_150, 11)),
    "most-stems.hpr": ("logs", lambda: harvest(39_999, 5)),
    "most-corners.geojson": ("sites", lambda: plots(3000, 499)),
    "empty-lists.geojson": ("sites", lambda: b'{"features": [{"a": [' + b"[]," * 30_000_000 + b"[]]}]}"),
}


def measure(path: Path) -> None:
    from endgrain.basics.errors import EndgrainError
    from endgrain.custody.common.words import ImportKind
    from endgrain.custody.formats.reading import Options, Reading
    from endgrain.custody.imports.files import read_records

    data, start = path.read_bytes(), resource.getrusage(resource.RUSAGE_SELF)
    try:
        records = read_records(ImportKind(CASES[path.name][0]), data, path.name, Options(), Reading())
        result = f"{len(records):,} records"
    except EndgrainError as error:
        result = str(error)[:110]
    end = resource.getrusage(resource.RUSAGE_SELF)
    seconds = end.ru_utime + end.ru_stime - start.ru_utime - start.ru_stime
    # The kernel's other count of the peak would include the process that made the file.
    peak_kb = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    print(
        f"{path.name} | {len(data) / 1e6:.3f} MB | peak {peak_kb / 1000:.0f} MB | {seconds:.1f} s | {result}"
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        measure(Path(sys.argv[2]))
    else:
        for case in sys.argv[1:] or CASES:
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, case).write_bytes(CASES[case][1]())
                subprocess.run([sys.executable, __file__, "--measure", f"{folder}/{case}"], check=True)
