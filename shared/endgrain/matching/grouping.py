"""From links between faces to logs. The order of the input never matters."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations, product

from endgrain.domain import Stage, Verdict

DOUBTFUL = "the best candidate is too weak to link without a person's decision"
RIVALS = "two different logs match this face"
ONE_PHOTO = "the link would join two faces of one photo"


@dataclass(frozen=True)
class Member:
    id: int
    photo: int
    stage: Stage
    rank: str
    """Breaks ties. It must not depend on when the photo arrived."""


@dataclass(frozen=True)
class Link:
    first: int
    second: int
    score: float
    verdict: Verdict


@dataclass(frozen=True)
class Outcome:
    group: int
    """The id of one member, equal for all faces of one log."""
    verdict: Verdict
    score: float | None = None
    partner: int | None = None
    reason: str | None = None


Links = dict[int, dict[int, Link]]


def group(members: Iterable[Member], links: Iterable[Link]) -> dict[int, Outcome]:
    """Faces in a group of two or more are matches. A face in review is alone in its group."""
    faces = {member.id: member for member in members}
    between = _strongest(faces, links)
    held = {face: reason for face in faces if (reason := _ambiguity(face, faces, between))}
    groups = {face: {face} for face in faces}
    for link in _best_first(faces, between):
        ours, theirs = groups[link.first], groups[link.second]
        if link.verdict is not Verdict.MATCH or ours is theirs or held.keys() & {link.first, link.second}:
            continue
        if not {faces[face].photo for face in ours} & {faces[face].photo for face in theirs}:
            ours |= theirs
            groups.update(dict.fromkeys(theirs, ours))
    return {face: _outcome(face, faces, between, groups, held) for face in faces}


def _strongest(faces: dict[int, Member], links: Iterable[Link]) -> Links:
    between: Links = {face: {} for face in faces}
    for link in sorted(links, key=lambda link: (link.verdict is Verdict.MATCH, link.score)):
        between[link.first][link.second] = between[link.second][link.first] = link
    return between


def _best_first(faces: dict[int, Member], between: Links) -> list[Link]:
    links = {link for partners in between.values() for link in partners.values()}
    return sorted(
        links, key=lambda link: (-link.score, sorted((faces[link.first].rank, faces[link.second].rank)))
    )


def _ambiguity(face: int, faces: dict[int, Member], between: Links) -> str | None:
    """A face is ambiguous when its matches from one stage show no sign of being one log themselves."""
    matches = [other for other, link in between[face].items() if link.verdict is Verdict.MATCH]
    if any(faces[a].photo == faces[b].photo for a, b in combinations(matches, 2)):
        return ONE_PHOTO
    clusters = {other: {other} for other in matches}
    for a, b in combinations(matches, 2):
        if b in between[a] and clusters[a] is not clusters[b]:
            clusters[a] |= clusters[b]
            clusters.update(dict.fromkeys(clusters[b], clusters[a]))
    by_stage = defaultdict(list)
    for other in matches:
        by_stage[faces[other].stage].append(clusters[other])
    # A face that matches two views from its own stage is a view between them, as in a burst.
    by_stage.pop(faces[face].stage, None)
    apart = any(
        a is not b for same_stage in by_stage.values() for a, b in product(same_stage[:1], same_stage)
    )
    return RIVALS if apart else None


def _outcome(
    face: int, faces: dict[int, Member], between: Links, groups: dict[int, set[int]], held: dict[int, str]
) -> Outcome:
    def place(member: int) -> tuple[int, str]:
        return faces[member].stage.order, faces[member].rank

    def best(partners: Iterable[int]) -> int:
        return max(partners, key=lambda other: (between[face][other].score, faces[other].rank))

    if len(groups[face]) > 1:
        partner = best(groups[face] & between[face].keys())
        return Outcome(min(groups[face], key=place), Verdict.MATCH, between[face][partner].score, partner)
    # One doubt makes one review: of the ambiguous face, or else of the later of two lone faces.
    doubts = [
        other
        for other in between[face]
        if face in held or (other not in held and (len(groups[other]) > 1 or place(other) < place(face)))
    ]
    if not doubts:
        return Outcome(face, Verdict.NO_MATCH)
    partner = best(doubts)
    link = between[face][partner]
    reason = held.get(face, ONE_PHOTO if link.verdict is Verdict.MATCH else DOUBTFUL)
    return Outcome(face, Verdict.REVIEW, link.score, partner, reason)
