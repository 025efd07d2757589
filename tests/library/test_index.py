"""The codes and sketches by which a gallery is searched."""

import hashlib
import random
import warnings
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from endgrain.basics.domain import Basis
from endgrain.evaluation.enrolment import sample_of
from endgrain.matcher.blocks import BLOCK_FACES
from endgrain.matching import index, sketches
from endgrain.matching.index import CodeIndex
from endgrain.matching.keypoint_method import KEYPOINTS
from endgrain.matching.method import KeyRange
from endgrain.matching.scanning import SURE, TILE, Scan, signs_of, turn_weights
from endgrain.matching.sketches import Ballot, sketch_of
from endgrain.vision import weights
from endgrain.vision.coders import codes_of
from endgrain.vision.codes import WAVES, WIDTH
from endgrain.vision.template import BASES, Features, Template

ALL = KeyRange(0, 10**9)
each_basis = pytest.mark.parametrize("basis", BASES)


@pytest.fixture(scope="module")
def faces(trimmed_chain):
    folder, truth = trimmed_chain
    names = [name for name in sorted(truth) if name.startswith("forest")][:4]
    return [Template.from_bytes(sample_of(folder / name, name, "", "forest").template) for name in names]


def index_of(basis, templates):
    made = CodeIndex(basis)
    for key, template in templates:
        made.add(key, template)
    return made


def turned(template, basis, angle, mirrored=False):
    own = template.features[basis]
    places = (own.places.conj() if mirrored else own.places) * np.complex64(np.exp(1j * angle))
    return replace(template, features=template.features | {basis: replace(own, places=places)})


@given(st.integers(0, 1000), st.sampled_from([2, 4, 8, 12]), st.booleans())
def test_the_scan_gives_the_likeness_that_training_sees(seed, waves, mirror_too):
    rng = np.random.default_rng(seed)
    query, gallery = rng.normal(size=(waves, 2, WIDTH)), rng.normal(size=(2 * TILE, 12, 2, WIDTH))
    tiles = np.ascontiguousarray(np.moveaxis(signs_of(gallery).reshape(2, TILE, 12, 2, -1), 1, -1))
    counted = np.sign(query) * (np.abs(query) > np.sort(np.abs(query), axis=None)[-round(SURE * query.size)])
    products = np.einsum("wae,gwbe->gwab", counted, np.sign(gallery[:, :waves]), optimize=True)
    wanted = np.einsum("gwab,twab->gt", products, turn_weights(waves, mirror_too)).max(axis=1)
    for rows in (np.arange(2 * TILE), np.array([TILE + 3])):
        found = Scan(query, mirror_too)(tiles, rows)
        assert found == pytest.approx(wanted[rows] / np.linalg.norm(counted), abs=1e-3)


@each_basis
def test_a_face_is_picked_out_of_thousands_at_any_turn(faces, basis):
    rng, crowd, sketch = (
        np.random.default_rng(1),
        CodeIndex(basis),
        sketch_of(faces[1].features[basis], basis),
    )
    for key in range(3000):
        if key == 1700:
            crowd.add(key, faces[0])
        else:
            crowd.append(key, signs_of(rng.normal(size=(WAVES[basis], 2, WIDTH))), sketch)
    for mirrored in (False, basis is Basis.RINGS):
        for angle in rng.uniform(0, 2 * np.pi, 4):
            ranking = CodeIndex.rank([crowd], turned(faces[0], basis, angle, mirrored), ALL)
            (first, most), (_, rest), *_ = ranking.items()
            assert (first, most > 5 * rest, KEYPOINTS.stands_out(basis, most)) == (1700, True, True)


@each_basis
def test_a_gallery_ranks_alike_whole_in_pieces_and_mapped(faces, basis, tmp_path, monkeypatch):
    monkeypatch.setattr(index, "PICKED", 20)
    rng = np.random.default_rng(2)
    rows = [(key, turned(faces[key % 3], basis, rng.uniform(0, 6))) for key in range(TILE + 30)]
    whole, pieces = index_of(basis, rows), [CodeIndex(basis), index_of(basis, rows[:7])]
    pieces.append(index_of(basis, rows[7:40]))
    for number, piece in enumerate(pieces):
        piece.write(tmp_path / str(number))
        piece.map(tmp_path / str(number))
    for row in rows[40:]:
        pieces[-1].add(*row)
    for query in faces[:3]:
        best, wanted = (list(CodeIndex.rank(each, query, ALL).items())[:5] for each in (pieces, [whole]))
        assert dict(best) == pytest.approx(dict(wanted), rel=1e-4)


@each_basis
def test_faces_outside_a_searchs_scope_take_no_place(faces, basis, monkeypatch):
    monkeypatch.setattr(index, "PICKED", 3)
    chance, count = random.Random(1), 2 * TILE + 5
    full = index_of(basis, ((key, faces[0 if key % 10 else 1]) for key in range(count)))
    for first, below in ((1, count), (TILE - 9, TILE + 4), (TILE + 1, 2 * TILE + 1)):
        kept = chance.choice([key for key in range(first, below) if key % 10 == 0])
        scope = KeyRange(first, below, tuple(key for key in range(first, below) if key != kept))
        for same in (scope, KeyRange(first, below, among=(first - 1, kept, below))):
            assert list(CodeIndex.rank([full], faces[0], same)) == [kept]
    assert CodeIndex.rank([full], faces[0], KeyRange(count, count + 9)) == {}


def test_a_file_that_is_cut_short_or_of_another_kind_is_refused(faces, tmp_path):
    index_of(Basis.RINGS, enumerate(faces)).write(whole := tmp_path / "whole")
    sound = whole.read_bytes()
    for damaged in (sound[:-1], sound[:40], b"", bytes(5000), sound[:-4096] + bytes(4096)):
        (tmp_path / "damaged").write_bytes(damaged)
        with pytest.raises(ValueError):
            CodeIndex(Basis.RINGS).map(tmp_path / "damaged")
    with pytest.raises(ValueError, match="layout"):
        CodeIndex(Basis.SURFACE).map(whole)
    wanted = CodeIndex.rank([index_of(Basis.RINGS, enumerate(faces))], faces[0], ALL)
    for place in range(sound.index(b"\n")):
        (flipped := tmp_path / str(place)).write_bytes(
            sound[:place] + bytes([sound[place] ^ 1 << place % 8]) + sound[place + 1 :]
        )
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            (mapped := CodeIndex(Basis.RINGS)).map(flipped)
            assert CodeIndex.rank([mapped], faces[0], ALL) == wanted


@each_basis
@pytest.mark.parametrize("count", [0, 1, 5])
def test_a_face_with_few_keypoints_or_none_gets_few_votes(faces, basis, count):
    own = faces[0].features[basis]
    few = Features(own.places[:count], own.levels[:count], own.descriptors[:count])
    for query, known in ((few, own), (own, few), (few, few)):
        [votes] = Ballot(query, basis)(sketch_of(known, basis)[None])
        assert 0 <= votes <= count or votes < Ballot(own, basis)(sketch_of(own, basis)[None]) / 20
    assert np.isfinite(codes_of(replace(faces[0], features={basis: few}), basis)).all()


def test_the_format_was_changed_if_what_a_saved_index_holds_has():
    made_by = [(weights.FOLDER / weights.CODERS).read_bytes(), sketches.KEPT, sketches.ANGLES, sketches.BANDS]
    digest = hashlib.sha256(repr(made_by).encode()).hexdigest()[:16]
    assert (index.FORMAT, BLOCK_FACES, TILE, digest) == ("1", 20_000, 256, "fc268b7597c8adde"), (
        "Change index.FORMAT, and record it here."
    )
