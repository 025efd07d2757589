"""The cut-out leaf and the whole picture. On paper the first tells most, in foliage the second."""

import cv2
import numpy as np
import torch
from torch.nn import functional

from endgrain.basics.arrays import Array
from endgrain.imaging.decode import decode
from endgrain.leaves.backbones.base import Backbone
from endgrain.leaves.backbones.learnt import LEAST_COVER, PATCH, describe, views_of
from endgrain.leaves.cutout import NoLeaf
from endgrain.leaves.metric import WIDTH, large_metric, shipped_metric
from endgrain.leaves.portrait import SIDE, Portrait, portray
from endgrain.leaves.scenery import SCENE_WIDTH, Kind, shipped_scenery
from endgrain.leaves.softness import softness
from endgrain.leaves.subject import DECODED_SIDE, NO_LEAF, cut_out_of
from endgrain.vision.pretrained import LARGE_DINO, as_input, frozen
from endgrain.vision.runtime import precision

DEPTHS = (5, 7, 9, 11)
LEAF_PARTS = (WIDTH,) * 10
"""Five from each network."""


class TwoViews(Backbone):
    """An observation is its parts, then two measures of softness, and then the photo's `Kind`."""

    parts = (*LEAF_PARTS, SCENE_WIDTH)

    def observe(self, photo: bytes) -> Array:
        pixels, scenery = decode(photo, DECODED_SIDE).pixels, shipped_scenery()
        try:
            cutout = cut_out_of(pixels)
            portrait = portray(cutout)
        except NoLeaf:
            if not scenery.shows_leaves(token := class_token(pixels)):
                raise NoLeaf(NO_LEAF) from None
            return _joined(np.zeros(sum(LEAF_PARTS)), scenery.apply(token), np.zeros(2), Kind.UNCUT)
        small, large = (
            np.mean([network(view) for view in views_of(portrait)], axis=0)
            for network in (describe, describe_with_large)
        )
        leaf = np.r_[shipped_metric().apply(small), large_metric().apply(large)]
        # A plain surface adds nothing to its leaf, so there the portrait stands for the picture.
        token, kind = (large[-1], Kind.PLAIN) if cutout.is_plain else (class_token(pixels), Kind.SCENE)
        return _joined(leaf, scenery.apply(token), softness(portrait), kind)


def _joined(leaf: Array, scene: Array, soft: Array, kind: Kind) -> Array:
    return np.concatenate([leaf, scene, soft, [kind]], dtype=np.float32)


def describe_with_large(portrait: Portrait) -> Array:
    """(5, 768) unit rows: the leaf at three depths, its margin, and the class token."""
    cover = cv2.resize(portrait.opacity, (SIDE // PATCH,) * 2, interpolation=cv2.INTER_AREA).ravel()
    kept = cover > LEAST_COVER
    (early, middle, late, last), token = _tokens(portrait.pixels, kept)
    cover = cover[kept]
    parts = np.stack([cover @ early, cover @ late, cover @ last, (cover * (1 - cover)) @ middle, token])
    return np.asarray(parts / np.maximum(np.linalg.norm(parts, axis=1, keepdims=True), 1e-12))


def class_token(pixels: Array) -> Array:
    """Of the whole picture, squeezed into a square."""
    square = cv2.resize(pixels, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return _tokens(square, np.ones((SIDE // PATCH) ** 2, bool))[1]


@torch.inference_mode()
def _tokens(pixels: Array, kept: Array) -> tuple[list[Array], Array]:
    """The `kept` patches at each of `DEPTHS`, and the last class token at unit length."""
    network = frozen(LARGE_DINO, precision(), img_size=SIDE)
    patches = network.patch_embed(as_input(pixels[None]).to(precision())) + network.pos_embed
    tokens = torch.cat([network.cls_token, network.reg_token, patches[:, torch.tensor(kept)]], dim=1)
    layers = []
    for depth, block in enumerate(network.blocks):
        tokens = block(tokens)
        if depth in DEPTHS:
            layers.append(network.norm(tokens)[0].float().cpu())
    token = functional.normalize(layers[-1][0], dim=0).numpy()
    return [layer[network.num_prefix_tokens :].numpy() for layer in layers], token
