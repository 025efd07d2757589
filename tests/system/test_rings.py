"""New cuts, mirror images and calibration, through the real steps."""

import io
import re
from functools import partial
from types import SimpleNamespace

import pytest
from PIL import Image, ImageOps
from sqlalchemy import select

from endgrain.basics.domain import Stage
from endgrain.basics.errors import EndgrainError
from endgrain.cli import evaluating
from endgrain.custody.linking.calibrations import current_calibration
from endgrain.db.tables import findings
from endgrain.matching import fitting, policy
from endgrain.matching.calibration import SHIPPED
from endgrain.simulate.chain import STAGES, log_photos
from endgrain.vision.version import TEMPLATE_VERSION


def test_a_disc_and_a_new_cut_link_to_a_forest_photo_that_comes_last(bench):
    for stage, jpeg in log_photos(41, 1, STAGES[::-1], trimmed=True):
        bench.send(jpeg, stage)
    assert len({result["faces"][0]["log"] for result in bench.finish()}) == 1
    pairs = select(findings.c["first_face_id", "second_face_id", "relation"]).distinct()
    assert sorted(row.relation for row in bench.rows(pairs)) == ["mirrored", "mirrored", "new_cut"]


def test_the_log_across_the_saw_cut_is_not_joined(bench):
    _, jpeg = next(log_photos(41, 2, [Stage.FOREST]))
    facing = io.BytesIO()
    ImageOps.mirror(Image.open(io.BytesIO(jpeg))).save(facing, "JPEG", quality=90)
    bench.send(jpeg)
    bench.send(facing.getvalue())
    faces = [result["faces"][0] for result in bench.finish()]
    assert faces[0]["log"] != faces[1]["log"]
    assert {face["reason"] for face in faces} == {None, policy.FACING}


def test_calibrate_refits_on_linked_logs_and_loosens_only_when_told(bench, chain, monkeypatch, capsys):
    folder, truth = chain
    bench.send_files(folder, sorted(truth))
    bench.finish()
    monkeypatch.setattr(evaluating, "home_system", partial(SimpleNamespace, connect=lambda: bench.backend))
    with pytest.raises(EndgrainError, match="and has 12"):
        evaluating.calibrate()
    monkeypatch.setattr(fitting, "FEWEST_PAIRS", 12)
    monkeypatch.setattr(fitting, "SMALLEST_TAIL", 6)
    saved = []
    for loosen in (False, True):
        evaluating.calibrate(loosen=loosen)
        with bench.backend.database.snapshot() as connection:
            saved.append(current_calibration(connection, TEMPLATE_VERSION))
    strict, fitted, shipped = (calibration.agreements_for(7) for calibration in (*saved, SHIPPED))
    assert saved[1].pairs == 12 and fitted != shipped
    assert all(strict[basis] >= max(fitted[basis], shipped[basis]) - 1e-9 for basis in shipped)
    shown = capsys.readouterr().out
    headings = re.search(r"Calibration\W+(\w+)\W+(\w+)", shown).groups()
    figures = re.search(r"shipped\W+([\d.]+)\W+([\d.]+)", shown).groups()
    assert figures == tuple(f"{shipped[basis]:.2f}" for basis in headings)
