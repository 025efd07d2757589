"""What endgrain is timed against."""

import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torchvision.io import decode_image
from torchvision.models import squeezenet1_1
from torchvision.models.detection import maskrcnn_resnet50_fpn

from endgrain.basics.arrays import Array
from endgrain.evaluation.labels import Labelled
from endgrain.running.settings import cores
from endgrain.vision.faces import largest_patch
from endgrain.vision.patch import Patch

ENROLLED = 1000
PEER_SIDE = 1024
KEYPOINTS = 2000
WORDS = 4096


def core_seconds(work: Callable[[Any], object], items: Sequence[Any]) -> float:
    began = time.process_time()
    for item in items:
        work(item)
    return (time.process_time() - began) / len(items)


def papers_networks(photos: Sequence[Path]) -> float:
    """Photos a second by the clock, in a new process that PyTorch may fill as it likes."""
    with get_context("spawn").Pool(1) as other:
        return other.apply(_papers_rate, (photos, time.perf_counter))


def papers_networks_at_best(photos: Sequence[Path]) -> float:
    """As if every core did what one does in this process, whose memory settings are endgrain's."""
    return cores() * _papers_rate(photos, time.process_time)


@torch.inference_mode()
def _papers_rate(photos: Sequence[Path], clock: Callable[[], float]) -> float:
    """Mask R-CNN with one mask, then SqueezeNet. Decoding is left out, and random weights cost the same."""
    finder = maskrcnn_resnet50_fpn(weights_backbone=None, num_classes=2, box_detections_per_img=1).eval()
    embedder = squeezenet1_1(num_classes=256).eval()
    ends = []
    for image in [decode_image(str(path)) / 255 for path in photos]:
        finder([image])
        embedder(image[None, :, :224, :224])
        ends.append(clock())
    return (len(ends) - 1) / (ends[-1] - ends[0])


def _grey(path: Path) -> Array:
    grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    zoom = PEER_SIDE / max(grey.shape)
    return cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)


def sift_script(gallery: Sequence[Path], queries: Sequence[Path]) -> float:
    """Core seconds for SIFT, the ratio test and RANSAC against 1,000 logs, for which `gallery` repeats."""
    sift, matcher = cv2.SIFT_create(1000), cv2.BFMatcher()
    enrolled = list(islice(cycle([sift.detectAndCompute(_grey(path), None) for path in gallery]), ENROLLED))

    def inliers(ours: Any, theirs: Any) -> int:
        good = [a for a, b in matcher.knnMatch(ours[1], theirs[1], 2) if a.distance < 0.8 * b.distance]
        points = np.float32([(ours[0][m.queryIdx].pt, theirs[0][m.trainIdx].pt) for m in good])
        kept = cv2.estimateAffinePartial2D(*points.swapaxes(0, 1).copy())[1] if len(good) > 3 else None
        return 0 if kept is None else int(kept.sum())

    def search(path: Path) -> int:
        ours = sift.detectAndCompute(_grey(path), None)
        return int(np.argmax([inliers(ours, theirs) for theirs in enrolled]))

    return core_seconds(search, queries)


def colmap_tree(gallery: Sequence[Labelled], queries: Sequence[Labelled]) -> dict[str, object]:
    """COLMAP's SIFT and a vocabulary tree built on the gallery, before any matching or verification.

    It has no segmenter, so it is given endgrain's faces, cut out, at no cost.
    """
    import pycolmap

    with tempfile.TemporaryDirectory() as scratch:
        folder, photos = Path(scratch), [*gallery, *queries]
        for number, photo in enumerate(photos):
            patch = Patch.from_bytes(largest_patch(photo.path.read_bytes()), "L")
            cv2.imwrite(str(folder / f"{number}.png"), patch.grey * patch.outline.mask(patch.grey.shape))
        names, stored = [f"{number}.png" for number in range(len(photos))], folder / "features.db"
        options = pycolmap.FeatureExtractionOptions(num_threads=1, sift={"max_num_features": KEYPOINTS})
        extract = partial(pycolmap.extract_features, stored, folder, extraction_options=options)
        describing = core_seconds(extract, [names]) / len(photos)
        with pycolmap.Database.open(stored) as database:
            ids = [database.read_image_with_name(name).image_id for name in names]
            described = [database.read_descriptors(each).to_float() for each in ids[: len(gallery)]]
            pooled = pycolmap.FeatureDescriptorsFloat(
                described[0].type, np.concatenate([e.data for e in described])
            )
            tree = pycolmap.VisualIndex.create(128, 64)
            tree.build(
                tree.BuildOptions(num_visual_words=WORDS, num_iterations=5, num_rounds=1, num_threads=1),
                pooled,
            )
            tree.write(folder / "tree")
            asking = pycolmap.VocabTreePairingOptions(
                vocab_tree_path=folder / "tree", num_images=len(ids), num_threads=1
            )
            began = time.process_time()
            pairs = pycolmap.VocabTreePairGenerator(asking, database, ids[len(gallery) :]).all_pairs()
            searching = (time.process_time() - began) / len(queries)
    log_of, enrolled = dict(zip(ids, (photo.log for photo in photos), strict=True)), set(ids[: len(gallery)])
    ranks = [
        [log_of[b] for a, b in pairs if a == query and b in enrolled][:5] for query in ids[len(gallery) :]
    ]
    return {
        "describe_core_ms": round(1000 * describing),
        "index_and_search_core_ms": round(1000 * searching),
        "first": sum(own[:1] == [query.log] for own, query in zip(ranks, queries, strict=True)),
        "in_first_five": sum(query.log in own for own, query in zip(ranks, queries, strict=True)),
        "of": len(queries),
    }
