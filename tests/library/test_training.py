import copy
import itertools
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from endgrain.basics.domain import PipelineName, Stage
from endgrain.basics.errors import EndgrainError
from endgrain.cli.app import app
from endgrain.evaluation.folds import fold_rates, pairs_within, split_by_log
from endgrain.evaluation.rates import equal_error_rate
from endgrain.imaging.decode import decode
from endgrain.paper import weights as paper_weights
from endgrain.paper.embedder import Embedder
from endgrain.paper.mask_rcnn import MaskSegmenter
from endgrain.paper.networks import network_of
from endgrain.paper.patch import VIEW, square_patch, view_of
from endgrain.paper.veto import VetoMethod
from endgrain.pipelines import DEFAULT, load_pipeline
from endgrain.simulate.camera import Pose, Scene, to_jpeg
from endgrain.simulate.chain import log_photos
from endgrain.simulate.cut import saw
from endgrain.simulate.tree import Tree
from endgrain.training import loop
from endgrain.training.course import Course, start_from, take_weights
from endgrain.training.distilling import DistillingCourse
from endgrain.training.embedder import EmbedderCourse, EndView, Lessons
from endgrain.training.loop import Budget, run_course
from endgrain.training.mask_rcnn import MaskRcnnCourse
from endgrain.training.scenes import Material, SceneMaker
from endgrain.training.sources import read_cutouts
from endgrain.training.triplets import MARGIN, triplet_loss
from endgrain.training.whitening import fit_whitening
from endgrain.vision import weights
from endgrain.vision.model_files import EmbedderNetwork, ModelKind, models_in
from endgrain.vision.outline import Outline

photos_of_ends = st.lists(
    st.builds(SimpleNamespace, log=st.sampled_from("abcdefghijkl"), end=st.sampled_from(["butt", "top"])),
    min_size=8,
    max_size=60,
)


def quietly(share, loss):
    pass


def test_the_loss_is_what_a_pencil_gives():
    # Squared distances: 1 within the first end and 4 within the second; 2.25, 12.25, 0.25 and 6.25 across.
    points, ends = torch.tensor([[0.0], [1], [1.5], [3.5]]), torch.tensor([0, 0, 1, 1])
    violations = [1 - 0.25 + 1, 4 - 2.25 + 1, 4 - 0.25 + 1]
    assert triplet_loss(points, ends, logs=ends).item() == pytest.approx(sum(violations) / 3)
    assert triplet_loss(points, ends, logs=torch.zeros(4)).item() == 0, "a log's other end is no negative"


@given(st.integers(0, 999))
def test_the_loss_is_torchs_own_over_the_triplets_that_violate_the_margin(seed):
    rng = np.random.default_rng(seed)
    points, ends = torch.tensor(rng.normal(size=(8, 3))), rng.integers(0, 4, 8)
    each = [
        torch.nn.functional.triplet_margin_with_distance_loss(
            *points[[a, p, n], None], distance_function=lambda x, y: (x - y).square().sum(1)
        ).item()
        for a, p, n in itertools.permutations(range(8), 3)
        if ends[a] == ends[p] and ends[a] // 2 != ends[n] // 2
    ]
    expected = sum(each) / max(1, np.count_nonzero(each))
    assert triplet_loss(points, torch.tensor(ends), torch.tensor(ends // 2)).item() == pytest.approx(expected)


def test_the_rate_falls_tenfold_every_120_epochs_of_400():
    one_batch = [EndView(str(number % 2), "", np.zeros((8, 8, 3), np.uint8)) for number in range(128)]
    course = EmbedderCourse([one_batch], Lessons(EmbedderNetwork.SQUEEZENET, "scratch", 64, 400, None))
    paces = [course.pace(epoch, epoch / 400) for epoch in (0, 119, 121, 239, 241, 399)]
    assert paces == pytest.approx([1, 1, 0.1, 0.1, 0.01, 0.001])


@given(photos_of_ends.filter(lambda photos: len({photo.log for photo in photos}) >= 8))
def test_folds_share_no_log_and_never_pair_a_logs_two_ends(photos):
    folds = split_by_log(photos, 4)
    assert sorted(row for rows in folds for row in rows) == list(range(len(photos)))
    for ours, theirs in itertools.combinations(folds, 2):
        assert not {photos[row].log for row in ours} & {photos[row].log for row in theirs}
    for rows in folds:
        genuine, impostor = pairs_within(photos, rows, 10**6)
        assert all(photos[a] == photos[b] for a, b in genuine)
        assert impostor and all(photos[a].log != photos[b].log for a, b in impostor)


def test_a_fold_is_scored_by_what_never_saw_its_logs():
    photos = [SimpleNamespace(log=str(number // 2), end="") for number in range(16)]

    def scorer(rows, pairs):
        assert len(rows) == 12 and not set(rows) & {row for pair in pairs for row in pair}
        return [float(photos[a] == photos[b]) for a, b in pairs]

    assert [rate.value for rate in fold_rates(photos, 4, 100, scorer)] == [0] * 4


def test_a_patch_is_the_smallest_square_on_black():
    outline = Outline(np.array([[100.0, 200], [548, 200], [548, 424], [100, 424]]))
    patch = square_patch(np.full((300, 400, 3), 200, np.uint8), outline, (800, 600), VIEW)
    rows, columns = np.nonzero(patch.pixels[..., 0])
    assert np.allclose([columns.min(), columns.max(), rows.min(), rows.max()], [5, 228, 61, 172], atol=1)


def squeezenet():
    return network_of(EmbedderNetwork.SQUEEZENET)


def test_the_papers_square_is_the_same_from_a_stored_patch_as_from_the_photo():
    _, photo = next(log_photos(5, 1, [Stage.SAWMILL], trimmed=True))
    pixels, [face] = decode(photo).pixels, DEFAULT.find_faces(photo)
    direct = square_patch(pixels, Outline(np.array(face.polygon, float)), pixels.shape[1::-1], VIEW).pixels
    assert np.corrcoef(view_of(face.patch).ravel(), direct.ravel())[0, 1] > 0.98


def test_a_link_needs_both_the_embeddings_yes_and_the_check():
    paper = load_pipeline(PipelineName.PAPER, None)
    photos = [photo for number in (0, 3) for _, photo in log_photos(5, number, [Stage.FOREST, Stage.SAWMILL])]
    one, same, other, _ = map(paper.method.open, paper.make_templates(list(map(paper.largest_patch, photos))))

    def evidence(second, accepts):
        return VetoMethod(accepts).compare(one, second, VetoMethod.calibration).evidence()

    distance = evidence(same, 4).measures["squared_distance"]
    assert evidence(same, distance + 0.01).score > 7
    assert evidence(same, distance - 0.01).score == 0
    assert evidence(other, 4).score < 5
    erased = paper.method.open(same.without_surroundings().to_bytes())
    assert evidence(erased, 4).measures["squared_distance"] == distance


def faces_on_black(logs, views):
    rng = np.random.default_rng(3)
    for log in range(logs):
        cut = saw(rng, Tree(rng), side=VIEW)
        for _ in range(views):
            scene = Scene(np.zeros((VIEW, VIEW, 3)))
            scene.place(rng, cut, Pose((VIEW / 2, VIEW / 2), 220), bark=0)
            yield EndView(str(log), "", scene.pixels.clip(0, 255).astype(np.uint8))


def share_within_margin(network, views):
    """Of all triplets. A step's loss is no measure: it is the mean of those that fail, however few."""
    in_training = copy.deepcopy(network).train()  # a few steps do not settle the norms' running means
    embeddings = Embedder(in_training, 112).embed([view.pixels for view in views])
    distances, logs = np.square(embeddings[:, None] - embeddings).sum(axis=2), [view.log for view in views]
    same = np.array(logs)[:, None] == logs
    anchors, positives = np.nonzero(same & ~np.eye(len(views), dtype=bool))
    return np.mean((distances[anchors] - distances[anchors, positives, None])[~same[anchors]] >= MARGIN)


def test_a_short_run_teaches_the_embedder_and_folding_its_norms_changes_nothing():
    torch.manual_seed(0)
    views, losses = list(faces_on_black(3, 4)), []
    course = EmbedderCourse([views], Lessons(EmbedderNetwork.SQUEEZENET, "scratch", 112, 1, None))
    assert share_within_margin(course.network, views) < 0.05
    run_course(course, Budget(12), lambda _, loss: losses.append(loss))
    assert losses[0] > 1.5 and share_within_margin(course.network, views) > 0.95
    pictures = [view.pixels for view in views[:3]]
    before, plain = Embedder(course.network.eval(), 112).embed(pictures), squeezenet().eval()
    plain.load_state_dict(course.finished().state_dict())
    assert np.allclose(Embedder(plain, 112).embed(pictures), before, atol=1e-3)


def test_distilling_brings_squeezenet_towards_its_teacher_and_the_shipped_start_is_nearer():
    torch.manual_seed(0)
    course, losses = DistillingCourse([[view.pixels for view in faces_on_black(4, 1)]]), []
    run_course(course, Budget(25), lambda _, loss: losses.append(loss))
    assert np.mean(losses[-3:]) < 0.75 * losses[0]
    start_from(course.finished(), str(paper_weights.START), [])
    assert course.loss(np.random.default_rng(0), 1) < 0.7 * np.mean(losses[-3:])


def test_whitening_finds_what_tells_ends_apart_beneath_what_changes_between_views():
    rng, ends = np.random.default_rng(0), np.repeat(np.arange(300), 2)
    noise = rng.normal(size=(600, 20)) * np.r_[[30] * 4, [0.1] * 16]
    embeddings = np.c_[rng.normal(size=(300, 20))[ends] + noise, np.zeros(600)].astype(np.float32)
    firsts, seconds = torch.tensor(embeddings[400::2]), torch.tensor(embeddings[401::2])
    whitening = fit_whitening(embeddings[:400], ends[:400])
    assert (torch.cdist(firsts, seconds).argmin(dim=1) == torch.arange(100)).sum() < 20
    assert torch.equal(torch.cdist(whitening(firsts), whitening(seconds)).argmin(dim=1), torch.arange(100))


def test_the_shipped_embedder_keeps_to_the_papers_error_rate_on_real_ends_that_it_never_saw(shared_data):
    rng, cuts = np.random.default_rng(0), read_cutouts(shared_data / "logs/faces/test", VIEW)
    views = []
    for cut in cuts * 2:
        scene = Scene(np.zeros((VIEW, VIEW, 3)))
        face = scene.place(rng, cut, Pose((VIEW / 2, VIEW / 2), 220, rng.uniform(0, 20)), bark=0)
        views.append(scene.expose(rng) * face[..., None])
    embedder = Embedder.of(load_pipeline(PipelineName.PAPER, None).model(ModelKind.EMBEDDER))
    first, second = np.split(Embedder(embedder.network, embedder.side).embed(views), 2)
    scores, same = -np.square(first[:, None] - second).sum(axis=2), np.eye(len(cuts), dtype=bool)
    assert equal_error_rate(scores[same], scores[~same]).value < 0.05


def test_a_short_run_teaches_the_mask_rcnn_and_forest_masks_are_the_wider():
    torch.manual_seed(0)
    course = MaskRcnnCourse(SceneMaker(Material([]), 64, seed=0), "scratch")
    course.batch, course.pace, losses = 2, lambda step, share: 1, []
    run_course(course, Budget(6), lambda _, loss: losses.append(loss))
    assert np.mean(losses[-2:]) < 0.8 * losses[0]

    cone = 1 - np.hypot(*(np.indices((64, 64)) - 32)) / 32
    segmenter = MaskSegmenter.__new__(MaskSegmenter)
    found = {"masks": torch.tensor(cone)[None, None], "scores": torch.ones(1)}
    segmenter._side, segmenter._network = 32, lambda images: [found]
    widths = [segmenter.outlines(np.zeros((640, 640, 3), np.uint8), stage, 0)[0].diameter for stage in Stage]
    assert widths == pytest.approx([480, 480, 320, 320, 480], rel=0.05)


class Line(Course):
    def __init__(self):
        torch.manual_seed(0)
        self.network = torch.nn.Linear(1, 1)
        self.optimiser = torch.optim.Adam(self.network.parameters(), 0.1)

    def loss(self, rng, share):
        return (self.network(torch.tensor([rng.random()])) - 3).square().sum()


def test_an_interrupted_run_ends_as_an_unbroken_one_does(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", -1)
    unbroken, resumed, checkpoint, shares = Line(), Line(), tmp_path / "checkpoint", []
    run_course(unbroken, Budget(10), quietly)
    with pytest.raises(ZeroDivisionError):
        run_course(Line(), Budget(10), lambda share, _: 1 / (share - 0.5), 0, checkpoint, "lines")
    with pytest.raises(EndgrainError, match="other photos or options"):
        run_course(Line(), Budget(10), quietly, 0, checkpoint, "curves")
    run_course(resumed, Budget(10), lambda share, _: shares.append(share), 0, checkpoint, "lines")
    assert len(shares) == 5 and torch.equal(resumed.network.weight, unbroken.network.weight)


def test_a_start_keeps_what_fits_and_refuses_another_network(tmp_path):
    from torchvision.models import squeezenet1_1

    imagenet, network = squeezenet1_1().state_dict(), squeezenet()
    torch.save(imagenet, tmp_path / "imagenet.pth")
    start_from(network, str(tmp_path / "imagenet.pth"), [])
    assert torch.equal(network.features[0].weight, imagenet["features.0.weight"])
    (tmp_path / "junk.pth").write_text("junk")
    others = {
        weights.FOLDER / weights.PITH: "another network",
        tmp_path / "junk.pth": "not a file of weights",
    }
    for path, cause in (others | {"scrach": "--start must be"}).items():
        with pytest.raises(EndgrainError, match=cause):
            start_from(network, str(path), [])


def test_a_start_follows_torchvisions_older_names():
    from torchvision.models.detection.mask_rcnn import MaskRCNNHeads

    head = MaskRCNNHeads(2, [2], 1)
    take_weights(head, {"mask_fcn1.weight": torch.ones(2, 2, 3, 3), "mask_fcn1.bias": torch.ones(2)}, "old")
    assert all(each.eq(1).all() for each in head.parameters())


def train(*arguments):
    result = CliRunner().invoke(app, ["train", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr


def test_the_default_segmenter_retrains_on_a_sites_labels(tmp_path):
    _, photo = next(log_photos(5, 0, [Stage.FOREST]))
    (tmp_path / "a.jpg").write_bytes(photo)
    (tmp_path / "a.txt").write_text("0 0.5 0.5 0.6 0.8")
    start = weights.FOLDER / weights.SEGMENTER
    train("segmenter", tmp_path, "--out", tmp_path / "models", "--start", start, "--steps", 1)
    own = load_pipeline(None, tmp_path / "models")
    assert (own.model(ModelKind.SEGMENTER).card.steps, own.version) == (1, DEFAULT.version)
    [ours], [shipped] = own.find_faces(photo), DEFAULT.find_faces(photo)
    assert ours != shipped
    assert Outline(np.array(ours.polygon)).area == pytest.approx(
        Outline(np.array(shipped.polygon)).area, 0.05
    )


def write_logs(folder, logs):
    for number, view in enumerate(faces_on_black(logs, 2)):
        path = folder / f"{view.log}/Butt/{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(to_jpeg(view.pixels))


def test_a_card_takes_names_that_are_not_utf8(tmp_path):
    folder, start = tmp_path / "s\udce5g", tmp_path / "f\udcf6rra.pth"
    write_logs(folder, 2)
    with start.open("wb") as file:
        torch.save(squeezenet().state_dict(), file)
    train("embedder", folder, "--cut-out", "--start", start, "--epochs", 1, "--out", tmp_path / "models")
    [model] = models_in(tmp_path / "models", PipelineName.PAPER).values()
    assert (model.card.start, model.card.data) == (r"f\xf6rra.pth", {rf"{tmp_path.name}/s\xe5g": 4})


def test_the_commands_distil_a_start_train_an_embedder_and_run_the_folds(tmp_path, command, monkeypatch):
    write_logs(tmp_path / "logs", 4)
    train("start", tmp_path / "logs", "--steps", 2, "--out", tmp_path / "models")
    start = tmp_path / "models" / paper_weights.START.name
    options = (tmp_path / "logs", "--cut-out", "--start", start, "--side", 64, "--epochs", 1)
    train("embedder", *options, "--out", tmp_path / "models")
    [model] = models_in(tmp_path / "models", PipelineName.PAPER).values()
    assert (model.card.role, sum(model.card.data.values()), model.card.side) == ("embedder", 8, 64)
    assert 0 < model.card.accepts < 4
    monkeypatch.setenv("ENDGRAIN_PIPELINE", "paper")
    [figures] = command("evaluate", *options, "--folds", 2)
    assert figures["eer"] == pytest.approx(np.mean([fold["value"] for fold in figures["folds"]]))
    assert [fold["of"] for fold in figures["folds"]] == [2, 2]
    assert 0 <= figures["whitened_eer"] <= 1


@pytest.mark.parametrize(("backbone", "start"), [("squeezenet", "distilled"), ("resnet18", "published")])
def test_either_backbone_learns_from_whole_photos_and_then_serves(tmp_path, backbone, start):
    photos = [
        photo for number in range(2) for _, photo in log_photos(5, number, [Stage.FOREST, Stage.SAWMILL])
    ]
    for number, photo in enumerate(photos):
        (tmp_path / f"logs/{number // 2}").mkdir(parents=True, exist_ok=True)
        (tmp_path / f"logs/{number // 2}/{number}.jpg").write_bytes(photo)
    options = ("--backbone", backbone, "--side", 64, "--epochs", 1, "--out", tmp_path / "models")
    train("embedder", tmp_path / "logs", *options)
    own = load_pipeline(PipelineName.PAPER, tmp_path / "models")
    card = own.model(ModelKind.EMBEDDER).card
    assert (card.backbone, card.start, card.side) == (backbone, start, 64)
    first, *others = map(own.method.embedding, own.make_templates(list(map(own.largest_patch, photos))))
    assert np.argmax(np.array(others) @ first) == 0
