"""A gallery in parts and blocks, and ends that leave it with age."""

import shutil
from concurrent.futures import Future
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select, update

from endgrain.backlog.retrying import retry_photos
from endgrain.basics.errors import ServerUnavailable
from endgrain.db.tables import findings, templates
from endgrain.matcher import blocks, lookup, parts, watch
from endgrain.matcher.archive import Archive
from endgrain.matcher.blocks import Blocks, Part
from endgrain.matcher.tasks import Matcher
from endgrain.matching.keypoint_method import KeypointMethod
from endgrain.operations.verify import verify
from endgrain.paper.distances import DistanceMethod
from endgrain.running.settings import Settings
from endgrain.servers.storage import BLOCKS
from endgrain.vision.version import TEMPLATE_VERSION
from harness import groups, logs

DONE = Future()
DONE.set_result(None)
NO_ARCHIVE = SimpleNamespace(fetch=lambda *_: DONE, keep=lambda _: DONE, remove_unless=lambda _: None)


@given(st.integers(1, 4), st.integers(1, 5), st.integers(1, 40), st.integers(0, 40))
def test_the_parts_hold_each_position_once(tmp_path_factory, of, faces, first, count):
    stored = SimpleNamespace(
        fingerprint=str, page=lambda page: [SimpleNamespace(position=n, data=b"") for n in page]
    )
    positions, held = range(first, first + count), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "BLOCK_FACES", faces)
        patch.setattr(blocks, "save_gallery", lambda *_: True)
        patch.setattr(blocks, "resume_gallery", lambda *_: None)
        patch.setattr(blocks.Gallery, "add", lambda _, key, data: held.append(key))
        for number in range(1, of + 1):
            own = Blocks(DistanceMethod(), Part(number, of), tmp_path_factory.getbasetemp(), NO_ARCHIVE)
            assert all(gallery is not None for gallery in own.covering(stored, positions, first, 60))
    assert sorted(key for key in held if key >= first) == list(positions)
    assert min(held, default=first) > first - faces * of, "older blocks are not read"


def test_an_old_block_goes_on_loading_between_live_searches_and_then_leaves(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_FACES", 3)
    monkeypatch.setattr(blocks, "PAGE", 1)
    read = []
    stored = SimpleNamespace(fingerprint=str, page=lambda page: read.extend(page) or [])
    own = Blocks(KeypointMethod(), Part(1, 1), tmp_path, NO_ARCHIVE)
    for _ in range(4):
        with suppress(blocks.StillLoading):
            own.covering(stored, range(1, 5), first_live=4, seconds=-1)
        own.covering(stored, range(4, 5), first_live=4, seconds=-1)
    assert read == [1, 4, 2, 3]
    assert str(tmp_path) not in Path("/proc/self/maps").read_text()


@pytest.mark.parametrize("damaged", [False, True])
def test_a_new_matcher_maps_a_full_block_from_the_store_if_it_is_sound(bench, chain, monkeypatch, damaged):
    monkeypatch.setattr(blocks, "BLOCK_FACES", 3)
    keep, store, index = Archive.keep, bench.backend.store, bench.backend.settings.home / "index"
    monkeypatch.setattr(Archive, "keep", lambda *given: keep(*given).result())
    folder, truth = chain
    *earlier, last = sorted(truth)[:5]
    store.write(f"{BLOCKS}part-1-of-7-block-1/3-of-another-gallery/rings/0", b"")
    bench.send_files(folder, earlier)
    bench.finish()
    rings, _ = store.listing(BLOCKS)
    assert verify(bench.backend).orphans == []
    if damaged:
        store.write(rings, store.read(rings)[:-1] + b"?")
    shutil.rmtree(index)
    added, add = [], blocks.Gallery.add
    monkeypatch.setattr(
        blocks.Gallery, "add", lambda self, key, data: (added.append(key), add(self, key, data))
    )
    workers = bench.workers()
    for photo_id in bench.send_files(folder, [last]) * 2:
        bench.advance(photo_id, workers)
    assert bench.results()[-1]["faces"][0]["verdict"] == "match"
    assert added == ([1, 2, 3, 4] if damaged else [4])
    assert all(store.read(key) for key in store.listing(BLOCKS))
    assert f"{index}/part-1-of-1-block-1/" in Path("/proc/self/maps").read_text()


def test_no_verdict_comes_from_part_of_the_gallery(bench, chain, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_FACES", 2)
    folder, truth = chain
    *earlier, last = sorted(truth)
    bench.send_files(folder, earlier)
    bench.finish()
    bench.start_with(gallery_parts=2)
    [photo_id], far = bench.send_files(folder, [last]), Matcher(bench.backend, 2).parts
    bench.advance(photo_id)
    monkeypatch.setattr(parts, "FACE_SECONDS", 0.01)
    with pytest.raises(ServerUnavailable, match="match-2"):
        bench.advance(photo_id)
    assert (bench.jobs()[0].attempts, bench.results()[-1]["status"]) == (0, "pending")
    monkeypatch.setattr(
        bench.backend.broker, "post", lambda task, queue, asked, _: partial(far.answer, *asked)
    )
    assert groups(logs(bench.finish())) == groups(truth)

    [(template,)] = bench.rows(select(templates.c.data).where(templates.c.position == 1))
    answer = lookup.search(
        bench.backend, Matcher(bench.backend).parts, bytes(template), TEMPLATE_VERSION, False
    )
    assert len(answer.hits) == 2


def test_a_retired_template_that_an_index_still_names_is_passed_over(bench, chain, monkeypatch):
    monkeypatch.setattr(watch, "ONE_FACE_IN", 3)
    folder, truth = chain
    forest, sawmill = sorted(name for name, log in truth.items() if log == "log-0001")
    other, workers = min(truth), bench.workers()
    for photo_id in bench.send_files(folder, [forest, other]) * 2:
        bench.advance(photo_id, workers)
    with bench.backend.database.transaction() as connection:
        connection.execute(update(templates).values(data=b""))
    for photo_id in bench.send_files(folder, [sawmill]) * 2:
        bench.advance(photo_id, workers)
    assert [result["faces"][0]["verdict"] for result in bench.results()] == ["no_match"] * 3


def test_an_old_end_is_found_only_on_request(bench, chain, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_FACES", 1)
    folder, truth = chain
    forest, sawmill = sorted(name for name, log in truth.items() if log == "log-0001")
    bench.start_with(live_days=90)
    bench.send_files(folder, [forest])
    bench.finish()
    with bench.backend.database.transaction() as connection:
        connection.execute(update(templates).values(enrolled_at=templates.c.enrolled_at - timedelta(days=91)))
    bench.send_files(folder, [sawmill])
    assert [result["faces"][0]["verdict"] for result in bench.finish()] == ["no_match"] * 2
    retry_photos(bench.backend, [sawmill], all_ages=True)
    assert len(groups(logs(bench.finish()))) == 1
    assert bench.rows(select(findings.c.gallery_size)) == [(1,)]


def test_a_matcher_that_was_not_told_the_sites_chance_keeps_to_it(bench, chain):
    folder, truth = chain
    bench.start_with(wrong_link_chance=1e-300)
    bench.start_with(live_days=10)
    bench.send_files(folder, [name for name, log in truth.items() if log == "log-0001"])
    assert [result["faces"][0]["verdict"] for result in bench.finish()] == ["no_match"] * 2


def test_the_stores_login_may_stand_in_its_url():
    settings = Settings(s3_url="https://mill:a%2Fb%40c@store.example:9000")
    login = (settings.s3_url, settings.s3_access_key, settings.s3_secret_key)
    assert login == ("https://store.example:9000", "mill", "a/b@c")
