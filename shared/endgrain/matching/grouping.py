"""From links between faces to logs. The order of the input never matters."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import combinations

from endgrain.domain import Relation, Stage, Verdict

DOUBTFUL = "the best candidate is too weak to link without a person's decision"
RIVALS = "two different logs match this face"
ONE_PHOTO = "the link would join two faces of one photo"
TWO_SITES = "the link would join two harvest sites"
FACING = "the faces are mirror images and neither is a disc, so they may be two logs from one saw cut"
REJECTED = "the link would join two faces that a person held apart"

Pair = tuple[int, int]


@dataclass(frozen=True)
class Member:
    id: int
    photo: int
    stage: Stage
    rank: str
    """Breaks ties. It must not depend on when the photo arrived."""
    site: str | None = None
    """The harvest site that the photo claims, if it claims one."""


@dataclass(frozen=True)
class Link:
    first: int
    second: int
    score: float
    verdict: Verdict
    relation: Relation = Relation.SAME_CUT

    @property
    def mirrored(self) -> bool:
        return self.relation is Relation.MIRRORED


@dataclass(frozen=True)
class Outcome:
    group: int
    """The id of one member, equal for all faces of one log."""
    verdict: Verdict
    score: float | None = None
    partner: int | None = None
    reason: str | None = None


def group(
    members: Iterable[Member],
    links: Iterable[Link],
    confirmed: Collection[Pair] = (),
    rejected: Collection[Pair] = (),
) -> dict[int, Outcome]:
    """Faces in a group of two or more are matches. A face in review is alone in its group.

    A pair that a person `confirmed` is always joined, and no link joins one that a person `rejected`.
    """
    grouping = _Grouping(members, links, confirmed, rejected)
    grouping.follow_links()
    return {face: grouping.outcome(face) for face in grouping.faces}


class _Grouping:
    def __init__(
        self,
        members: Iterable[Member],
        links: Iterable[Link],
        confirmed: Collection[Pair],
        rejected: Collection[Pair],
    ) -> None:
        self.faces = {member.id: member for member in members}
        self.apart, self.vouched = _both_ways(rejected), _both_ways(confirmed)
        self.groups = {face: {face} for face in self.faces}
        for first, second in confirmed:
            _join(self.groups, first, second)
        self.links: dict[int, dict[int, Link]] = {face: {} for face in self.faces}
        for link in sorted(
            links, key=lambda link: (link.verdict is Verdict.MATCH, link.score, link.mirrored)
        ):
            if link.second not in self.apart[link.first]:
                self.links[link.first][link.second] = self.links[link.second][link.first] = link
        self.facing = _both_ways(
            (face, other)
            for face, partners in self.links.items()
            for other, link in partners.items()
            if link.mirrored and Stage.DISC not in (self.faces[face].stage, self.faces[other].stage)
        )
        self.held = {face: reason for face in self.faces if (reason := self._ambiguity(face))}

    def follow_links(self) -> None:
        def strongest_first(link: Link) -> tuple[float, list[str]]:
            return -link.score, sorted((self.faces[link.first].rank, self.faces[link.second].rank))

        for link in sorted(
            {link for each in self.links.values() for link in each.values()}, key=strongest_first
        ):
            sure = link.verdict is Verdict.MATCH and not self.held.keys() & {link.first, link.second}
            if sure and not self._conflict(self.groups[link.first], self.groups[link.second]):
                _join(self.groups, link.first, link.second)

    def outcome(self, face: int) -> Outcome:
        links, own = self.links[face], self.groups[face]

        def best(partners: Iterable[int]) -> int:
            return max(
                partners, key=lambda other: (links[other].score if other in links else 0, self._place(other))
            )

        if len(own) > 1:
            partner = best(self.vouched[face] or own & links.keys())
            score = links[partner].score if partner in links else None
            return Outcome(min(own, key=self._place), Verdict.MATCH, score, partner)
        doubts = [other for other in links if self._answers_for(face, other)]
        if not doubts:
            return Outcome(face, Verdict.NO_MATCH)
        partner = best(doubts)
        reason = self.held.get(face) or self._conflict(own, self.groups[partner]) or DOUBTFUL
        return Outcome(face, Verdict.REVIEW, links[partner].score, partner, reason)

    def _answers_for(self, face: int, other: int) -> bool:
        """One doubt makes one review: of the ambiguous face, or else of the later of two lone faces."""
        if self.apart[face] & self.groups[other]:
            return False  # a person has already turned this log down
        if face in self.held or other in self.held:
            return face in self.held
        return len(self.groups[other]) > 1 or self._place(other) < self._place(face)

    def _ambiguity(self, face: int) -> str | None:
        """Why a face must wait for a person: its matches cannot be one log, or show no sign of being one."""
        if self.vouched[face]:
            return None
        sure = {other for other, link in self.links[face].items() if link.verdict is Verdict.MATCH}
        matches = sorted(sure - self.facing[face], key=self._place)
        clusters = {other: {other} for other in matches}
        for first, second in combinations(matches, 2):
            if self.groups[first] is self.groups[second]:
                _join(clusters, first, second)
            elif reason := self._conflict(self.groups[first], self.groups[second]):
                return reason
            elif second in self.links[first]:
                _join(clusters, first, second)
        # A face that matches two views from its own stage is a view between them, as in a burst.
        others = [other for other in matches if self.faces[other].stage is not self.faces[face].stage]
        for first, second in combinations(others, 2):
            if (
                self.faces[first].stage is self.faces[second].stage
                and clusters[first] is not clusters[second]
            ):
                return RIVALS
        return None

    def _conflict(self, ours: set[int], theirs: set[int]) -> str | None:
        if ours is theirs:
            return None
        if {self.faces[face].photo for face in ours} & {self.faces[face].photo for face in theirs}:
            return ONE_PHOTO
        if any(self.apart[face] & theirs for face in ours):
            return REJECTED
        if any(self.facing[face] & theirs for face in ours):
            return FACING
        here, there = ({self.faces[face].site for face in side} - {None} for side in (ours, theirs))
        return TWO_SITES if here and there and not here & there else None

    def _place(self, face: int) -> tuple[int, str]:
        return self.faces[face].stage.order, self.faces[face].rank


def _both_ways(pairs: Iterable[Pair]) -> dict[int, set[int]]:
    partners = defaultdict(set)
    for first, second in pairs:
        partners[first].add(second)
        partners[second].add(first)
    return partners


def _join(groups: dict[int, set[int]], first: int, second: int) -> None:
    ours, theirs = groups[first], groups[second]
    if ours is not theirs:
        ours |= theirs
        groups.update(dict.fromkeys(theirs, ours))
