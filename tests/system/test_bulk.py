"""Folders, archives and manifests."""

import io
import os
import struct
import zipfile
import zlib
from datetime import UTC, datetime, timedelta, timezone

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sqlalchemy import select, text

from endgrain.basics.dates import DateOrder, order_shown_by, read_time
from endgrain.basics.domain import Stage
from endgrain.basics.errors import EndgrainError
from endgrain.db.tables import photos
from endgrain.ingest.bulk import sources
from endgrain.ingest.bulk.batch import store_order
from endgrain.ingest.bulk.order import order_for
from endgrain.ingest.bulk.positions import read_angle, split_position
from endgrain.ingest.origin import Origin
from endgrain.queues.steps import Urgency
from harness import eventually, plain_picture

FOREST = {"stage": Stage.FOREST}


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return str(folder)


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return str(path)


def origins(folder, manifest, names=("a.jpg",), **options):
    write(folder, dict.fromkeys(names, b"") | {"Manifest.csv": manifest.encode()})
    return {str(file.within): origin for file, origin in order_for([str(folder)], FOREST, **options).files()}


@pytest.mark.parametrize("pack", [write, zipped])
def test_an_interrupted_import_resumes_and_a_finished_one_repeats_as_duplicates(bench, tmp_path, pack):
    files = {f"day 1/{shade:02}.png": plain_picture(shade) for shade in range(25)}
    path = pack(tmp_path / "photos.zip", files | {"notes.txt": b"hello", "__MACOSX/._00.png": b"x"})
    seen, resumed = [], []

    def run(on_file=lambda: None):
        return store_order(bench.backend, order_for([path], FOREST), on_file, lambda: resumed.append(True))

    def interrupt():
        seen.append(True)
        if len(seen) == 7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(interrupt)
    eventually(
        lambda: not bench.rows(text("SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND classid = 21"))
    )
    run()
    expected = [(f"{path}/{name}", "pending") for name in files] + [(f"{path}/notes.txt", "rejected")]
    assert ([(each["photo"], each["status"]) for each in bench.results()], resumed) == (expected, [True])
    assert {job.urgency for job in bench.jobs()} == {Urgency.BULK}
    run()
    assert [each["status"] for each in bench.results()[26:]] == ["duplicate"] * 25 + ["rejected"]


def test_the_same_bytes_with_another_delivery_or_site_are_not_a_duplicate(bench):
    claims = [("A", "1"), (" A ", "1"), (None, "1"), ("A", "2"), ("B", "1"), ("A", None)]
    for site, delivery in claims:
        bench.send(plain_picture(), site=site, delivery=delivery)
    assert [each["status"] == "duplicate" for each in bench.results()] == [
        False,
        True,
        True,
        False,
        False,
        False,
    ]
    assert not any(each["suspect"] for each in bench.results())


def test_the_command_takes_a_zip_with_a_manifest(stack, tmp_path):
    manifest = "Photo;Stage;Delivery;Time;Position\r\nå.PNG;Disc;D 7;24.03.2026 14:05;59,5 18,25\r\n"
    files = {"trip/å.png": plain_picture(41), "trip/forest/b.png": plain_picture(42)}
    path = zipped(tmp_path / "a.zip", files | {"trip/manifest.csv": manifest})
    first, second = stack.json("ingest", path, "--site", "Ridge", "--time-zone", "Europe/Oslo", "--wait")
    assert (first["stage"], first["site"], first["delivery"], first["status"]) == (
        "disc",
        "Ridge",
        "D 7",
        "done",
    )
    assert (second["stage"], second["delivery"]) == ("forest", None)
    with stack.system().connect().database.connect() as connection:
        row = connection.execute(select(photos).where(photos.c.name == first["photo"])).one()
    assert (row.captured_at, row.utc_offset_seconds) == (datetime(2026, 3, 24, 14, 5), 3600)
    assert (row.latitude, row.longitude) == (59.5, 18.25)


def test_bad_archives_are_refused_before_anything_is_stored(tmp_path, monkeypatch):
    path = zipped(tmp_path / "a.zip", {"a.png": bytes(5000)})
    (tmp_path / "cut.zip").write_bytes((tmp_path / "a.zip").read_bytes()[:-30])
    with pytest.raises(EndgrainError, match="not a whole zip"):
        order_for([str(tmp_path / "cut.zip")], FOREST)
    monkeypatch.setattr(sources, "MOST_UNPACKED_BYTES", 4999)
    with pytest.raises(EndgrainError, match="over the limit"):
        order_for([path], FOREST)


def test_a_row_finds_its_file_however_its_path_is_written(tmp_path):
    rows = "file,tag\na.jpg,1\nX\\A.JPG,2\nC:\\trip\\y\\b.jpg,3\nc.jpg,007\n"
    found = origins(tmp_path, rows, ["a.jpg", "x/a.jpg", "y/b.jpg", "z/c.jpg", "d.jpg"])
    tags = {name: origin.tag for name, origin in found.items()}
    assert tags == {"a.jpg": "1", "x/a.jpg": "2", "y/b.jpg": "3", "z/c.jpg": "007", "d.jpg": None}


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ("photo,tag\nc.jpg,1", "line 2: no photo named 'c.jpg'"),
        ("photo,tag\nb.jpg,1", "line 2: 'b.jpg' may be x/b.jpg or y/b.jpg"),
        ("photo,tag\na.jpg,1\nA.jpg,2", "line 3: line 2 says something else"),
        ("photo,tag\na.jpg,7.35E+12", "rounded the tag"),
        ("photo,stage\na.jpg,mill", "not a stage"),
        ("photo,time\na.jpg,03/04/2026 10:00", "--date-order"),
        ("photo,time\na.jpg,10:00", "not a whole date"),
        ("photo,time\na.jpg,2026-03-04 10:00 CST", "not a time"),
        ("photo,lat\na.jpg,59.1", "both a latitude and a longitude"),
        ("photo,lat,lon\na.jpg,6580822,674032", "not a latitude and longitude"),
        ("photo,lat,lon\na.jpg,18 E,59 N", "not a latitude"),
    ],
)
def test_an_unclear_manifest_names_its_line_and_cause(tmp_path, manifest, cause):
    with pytest.raises(EndgrainError, match=cause):
        origins(tmp_path, manifest, ["a.jpg", "x/b.jpg", "y/b.jpg"])


def test_one_clear_date_settles_the_order_of_the_others(tmp_path):
    found = origins(tmp_path, "photo,date,time\na.jpg,3/4/26,2:05 PM\nb.jpg,3/24/26,", ["a.jpg", "b.jpg"])
    assert found["a.jpg"] == Origin(Stage.FOREST, taken_at=datetime(2026, 3, 4, 14, 5))


@given(
    st.datetimes(datetime(2000, 1, 1), datetime(2060, 1, 1)),
    st.sampled_from(
        [
            "%Y-%m-%dT%H:%M:%S",
            "%Y:%m:%d %H:%M:%S",
            "%Y/%m/%d %H:%M:%S",
            "%d.%m.%Y %H.%M.%S",
            "%d-%b-%y %X",
            "%B %d, %Y %r",
        ]
    ),
    st.sampled_from(
        [
            ("", None),
            (" Z", UTC),
            (" UTC+2", timezone(timedelta(hours=2))),
            ("-03:30", timezone(-timedelta(hours=3.5))),
        ]
    ),
)
def test_a_time_reads_back_however_it_is_written(moment, layout, zone):
    text = moment.strftime(layout) + zone[0]
    assert read_time(text, order_shown_by(text)) == moment.replace(microsecond=0, tzinfo=zone[1])


def test_serial_numbers_and_stated_orders_are_read():
    assert (
        read_time("46085,5", None)
        == read_time("04/03/2026 12:00", DateOrder.DAY_FIRST)
        == datetime(2026, 3, 4, 12)
    )


@pytest.mark.parametrize(
    "text", ["-10.5, 20.25", "-10,5; 20,25", "-10.5,20.25", "10°30'S 20°15'0\"E", "10.5 S, 20.25 E"]
)
def test_a_position_is_read_as_maps_write_it(text):
    assert tuple(map(read_angle, split_position(text), ("NS", "EW"))) == (-10.5, 20.25)


def clip(container, codec="libx264", **metadata):
    file = io.BytesIO()
    with av.open(file, "w", format=container) as video:
        video.metadata.update(metadata)
        stream = video.add_stream(codec, rate=25, width=64, height=48)
        for _ in range(8):
            video.mux(stream.encode(av.VideoFrame.from_image(Image.open(io.BytesIO(plain_picture())))))
        video.mux(stream.encode())
    return file.getvalue()


@pytest.mark.parametrize("pack", [write, zipped])
def test_videos_of_any_common_kind_are_read_inside_a_folder_or_archive_with_their_place(
    bench, tmp_path, pack
):
    videos = {
        "a.mp4": clip("mp4", creation_time="2026-03-24T08:15:00Z", location="+59.5000+018.2500/"),
        "b.3gp": clip("3gp"),
        "c.wmv": clip("asf", "wmv2"),
        "d.h264": clip("h264"),
        "e.M2TS": clip("mpegts"),
        "f.mpeg": clip("mpeg", "mpeg2video"),
    }
    order = order_for([pack(tmp_path / "trip.zip", videos | {"g.mov": b"cut off"})], FOREST)
    store_order(bench.backend, order, lambda: None, lambda: None)
    *frames, broken = bench.rows(select(photos).order_by(photos.c.id))
    assert [row.name.rpartition("/")[2] for row in frames if row.sha256] == [f"{name}#0" for name in videos]
    assert (frames[0].captured_at, frames[0].latitude) == (datetime(2026, 3, 24, 8, 15), 59.5)
    assert broken.status == "rejected"


@pytest.mark.parametrize(
    ("name", "code_page", "has_field"),
    [("Tømmer.jpg", "cp850", False), ("Kłoda.jpg", "cp852", True), ("Бревно.jpg", "utf-8", False)],
)
def test_a_name_in_an_archive_is_read_as_its_writer_meant(tmp_path, name, code_page, has_field):
    written = name.encode(code_page)
    member = zipfile.ZipInfo("x" * len(written))
    if has_field:
        member.extra = (
            struct.pack("<HHBI", 0x7075, 5 + len(name.encode()), 1, zlib.crc32(written)) + name.encode()
        )
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr(member, b"photo")
        archive.writestr("manifest.csv", f"photo,tag\n{name},T1\n")
    path.write_bytes(path.read_bytes().replace(member.filename.encode(), written))
    assert [
        (str(file.within), file.read(), origin.tag) for file, origin in order_for([str(path)], FOREST).files()
    ] == [(name, b"photo", "T1")]


def test_a_closed_folder_and_a_stray_sheet_stop_no_import(bench, tmp_path, monkeypatch):
    def listdir(path):
        if path.name == "closed":
            raise PermissionError(13, "Permission denied", str(path))
        return real(path)

    files = {"forest/closed/a.png": b"", "forest/z.png": plain_picture(), "truth.csv": b"photo,log"}
    folder, real = write(tmp_path / "trip", files), os.listdir
    with monkeypatch.context() as patch:
        patch.setattr(os, "listdir", listdir)  # root, who may run the tests, is never refused
        store_order(bench.backend, order := order_for([folder], {}), lambda: None, lambda: None)
    stored, closed = bench.results()
    assert (stored["status"], closed["status"], closed["photo"]) == (
        "pending",
        "rejected",
        f"{folder}/forest/closed",
    )
    assert list(order.left_out) == [f"{folder}/truth.csv"]
    with pytest.raises(EndgrainError, match=r"stage of .*stray\.png"):
        order_for([write(tmp_path / "trip", {"stray.png": b""})], {})
