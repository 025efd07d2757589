"""Compares two photos in one call, with no servers."""

from dataclasses import dataclass

from endgrain.domain import Evidence, Verdict
from endgrain.matching.compare import Comparison
from endgrain.matching.policy import Policy
from endgrain.matching.template import Template
from endgrain.vision.faces import largest_patch
from endgrain.vision.template import make_templates

DEFAULT_POLICY = Policy()


@dataclass(frozen=True)
class PairResult:
    verdict: Verdict
    evidence: Evidence
    patches: tuple[bytes, bytes]
    templates: tuple[bytes, bytes]


def compare_photos(first: bytes, second: bytes, policy: Policy = DEFAULT_POLICY) -> PairResult:
    """Compares the largest face of each. Raises `UnreadablePhoto` if one shows no usable face."""
    return compare_patches(largest_patch(first), largest_patch(second), policy)


def compare_patches(first: bytes, second: bytes, policy: Policy = DEFAULT_POLICY) -> PairResult:
    """The verdict is the one that a search of a small gallery would give."""
    ours, theirs = make_templates([first, second])
    evidence = Comparison(
        Template.from_bytes(ours), Template.from_bytes(theirs), policy.calibration
    ).evidence()
    return PairResult(policy.verdict(evidence.score, 1), evidence, (first, second), (ours, theirs))
