"""Copies, repeated frames and the watch on the calibration, through the real steps."""

import io

import numpy as np
import pytest
from PIL import Image
from sqlalchemy import event, insert, select

from endgrain.basics.domain import Stage
from endgrain.custody.answers.log_chain import chain_of, review_queue
from endgrain.custody.linking.calibrations import current_calibration
from endgrain.custody.linking.cards import rewrite_cards
from endgrain.custody.linking.regroup import regroup
from endgrain.db.custody_tables import log_cards, log_terms
from endgrain.db.tables import faces, findings, impostors
from endgrain.matcher.watch import check
from endgrain.matching.calibration import SHIPPED
from endgrain.matching.keypoint_method import KEYPOINTS
from endgrain.matching.policy import COPIED
from endgrain.simulate.backdrops import conveyor
from endgrain.simulate.camera import photograph, to_jpeg
from endgrain.simulate.chain import FRAME, log_photos
from endgrain.simulate.cut import saw
from endgrain.simulate.edits import edited
from endgrain.simulate.tree import Tree
from endgrain.vision.version import TEMPLATE_VERSION
from harness import groups, logs


def frames_of(photo, count):
    rng, still = np.random.default_rng(0), np.asarray(Image.open(io.BytesIO(photo)))
    return [
        to_jpeg((still + rng.normal(0, 2, (*still.shape[:2], 1))).clip(0, 255).astype("u1"))
        for _ in range(count)
    ]


def flags_of(bench, log):
    with bench.backend.database.snapshot() as connection:
        return {flag.kind for flag in chain_of(connection, log).flags}


@pytest.mark.parametrize("order", [1, -1], ids=["copies last", "copies first"])
def test_repeats_of_one_picture_make_one_log_a_stage_and_one_review(bench, order):
    _, mill = next(log_photos(61, 1, [Stage.SAWMILL]))
    copy = edited(np.random.default_rng(1), mill, ["quarter_turn", "crop"])
    sent = [(Stage.SAWMILL, each) for each in frames_of(mill, 3)] + [
        (Stage.FOREST, each) for each in frames_of(copy, 3)
    ]
    for number, (stage, data) in enumerate(sent[::order]):
        bench.send(data, stage, f"{stage}/{number}")
    found = logs(bench.finish())
    assert groups(found) == groups({name: name.split("/")[0] for name in found})
    with bench.backend.database.snapshot() as connection:
        [doubt] = review_queue(connection).items
    assert (doubt.face["stage"], doubt.face["reason"]) == ("sawmill", COPIED)
    assert "reused_photo" in flags_of(bench, doubt.face["log"])


def test_each_further_frame_of_a_stopped_log_does_the_same_work_and_leaves_the_same_records(bench):
    (_, forest), (_, mill) = log_photos(61, 2, [Stage.FOREST, Stage.SAWMILL])
    bench.send(forest, name="forest")
    rows = []

    @event.listens_for(bench.backend.database.engine, "after_cursor_execute")
    def count(_, cursor, statement, *__):
        rows[-1] += max(cursor.rowcount, 0) if "FROM faces JOIN" in statement else 0

    for number, frame in enumerate(frames_of(mill, 7)):
        rows.append(0)
        bench.send(frame, Stage.SAWMILL, f"frame {number}")
        for _ in bench.stepwise():
            pass
    assert 0 < rows[6] <= rows[3], "the first and the last spare view stand for all"
    results, records = (
        bench.results(),
        [bench.rows(select(table).order_by(*table.primary_key)) for table in (log_cards, log_terms)],
    )
    assert len(set(logs(results).values())) == 1
    assert len(bench.rows(select(findings))) == 7
    assert len(bench.rows(select(faces).where(faces.c.spare_of == 2))) == 6
    with bench.backend.database.transaction() as connection:
        rewrite_cards(connection, regroup(connection, [1]))
    assert bench.results() == results
    assert [
        bench.rows(select(table).order_by(*table.primary_key)) for table in (log_cards, log_terms)
    ] == records


def test_a_copy_of_a_view_that_left_the_gallery_is_still_caught(bench):
    rng = np.random.default_rng(62)
    cut, backdrop = saw(rng, Tree(rng)), conveyor(rng, FRAME)
    views = [photograph(rng, cut, backdrop) for _ in range(4)]
    for number, view in enumerate(views):
        bench.send(view, Stage.SAWMILL, f"mill {number}")
        bench.finish()
    with bench.backend.database.transaction() as connection:
        connection.execute(faces.update().values(clarity=1000))
    bench.send(photo := photograph(rng, cut, backdrop), Stage.SAWMILL, "spare")
    bench.finish()
    assert bench.rows(select(faces.c.spare_of).where(faces.c.id == 5)) != [(None,)]
    bench.send(edited(rng, photo, ["turn"]), name="copy")
    found = logs(bench.finish())
    assert list(found.values()).count(found["copy"]) == 1
    assert len(bench.rows(select(impostors))) == 0, "another view of the same log is no impostor"


def test_a_site_tightens_while_its_impostors_outrun_the_fit(bench, chain):
    folder, truth = chain
    bench.send_files(folder, sorted(truth, key=lambda name: truth[name])[1:5])
    bench.finish()
    rng, needed = np.random.default_rng(0), SHIPPED.agreements_for(4)

    def after(spread):
        pairs = [
            {basis: spread * rng.normal() * level for basis, level in needed.items()} for _ in range(400)
        ]
        with bench.backend.database.transaction() as connection:
            connection.execute(impostors.delete())
            connection.execute(
                insert(impostors), [{"version": TEMPLATE_VERSION, "agreements": each} for each in pairs]
            )
            check(connection, TEMPLATE_VERSION, KEYPOINTS)
            in_force = current_calibration(connection, TEMPLATE_VERSION) or SHIPPED
        return in_force, max(map(in_force.best, pairs)), max(map(SHIPPED.best, pairs))

    assert len(bench.rows(select(impostors))) == 1
    assert after(0.2)[0] == SHIPPED
    _, top, top_as_shipped = after(0.8)
    assert top < 4 < 7 < top_as_shipped
    assert after(0.2)[0] == SHIPPED
