"""Compares two photos in one call, with no servers."""

from dataclasses import dataclass

from endgrain.domain import Evidence, Verdict
from endgrain.matching.policy import Policy
from endgrain.pipelines import DEFAULT, Pipeline


@dataclass(frozen=True)
class PairResult:
    verdict: Verdict
    evidence: Evidence
    patches: tuple[bytes, bytes]
    templates: tuple[bytes, bytes]


def compare_photos(
    first: bytes, second: bytes, policy: Policy | None = None, pipeline: Pipeline = DEFAULT
) -> PairResult:
    """Compares the largest face of each. Raises `UnreadablePhoto` if one shows no usable face."""
    return compare_patches(pipeline.largest_patch(first), pipeline.largest_patch(second), policy, pipeline)


def compare_patches(
    first: bytes, second: bytes, policy: Policy | None = None, pipeline: Pipeline = DEFAULT
) -> PairResult:
    """The verdict is the one that a search of a small gallery would give."""
    method = pipeline.method
    policy = policy or Policy(calibration=method.calibration)
    ours, theirs = pipeline.make_templates([first, second])
    evidence = method.compare(method.open(ours), method.open(theirs), policy.calibration).evidence()
    return PairResult(policy.verdict(evidence.score, 1), evidence, (first, second), (ours, theirs))
