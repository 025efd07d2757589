"""From links between faces to logs. The order of the input never matters."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import combinations

from endgrain.basics.domain import Stage, Verdict
from endgrain.basics.text import N_
from endgrain.matching.links import Link, Member, Pair, Placement
from endgrain.matching.policy import COPIED, FACING, NOT_A_STUMP, Stages, is_reversed, objection

DOUBTFUL = N_("the best candidate is too weak to link without a person's decision")
RIVALS = N_("two different logs match this face")
ONE_PHOTO = N_("the link would join two faces of one photo")
TWO_SITES = N_("the link would join two harvest sites")
REJECTED = N_("the link would join two faces that a person held apart")
RESTS_ON_COPY = N_("the link would rest on a picture that was sent for two stages")


def group(
    members: Iterable[Member],
    links: Iterable[Link],
    confirmed: Collection[Pair] = (),
    rejected: Collection[Pair] = (),
) -> dict[int, Placement]:
    """Faces in a group of two or more are matches. A face in review shares its group only with its repeats.

    A pair that a person `confirmed` is always joined, and no link joins one that a person `rejected`.
    """
    faces, links = {member.id: member for member in members}, list(links)
    spares = _spares(faces, links, confirmed, rejected)
    leader = {face: faces[face].spare_of or face if face in spares else face for face in faces}
    grouping = _Grouping(
        (member for member in faces.values() if member.id not in spares),
        (link for link in links if not spares.keys() & {link.first, link.second}),
        confirmed,
        [(leader[first], leader[second]) for first, second in rejected],
    )
    grouping.follow_links()
    outcomes = {face: grouping.outcome(face) for face in grouping.faces}
    for face, link in sorted(spares.items(), key=lambda each: (-each[1].score, faces[each[0]].rank)):
        led = outcomes[leader[face]]
        outcomes[face] = Placement(led.group, Verdict.MATCH, link.score, leader[face])
        if led.verdict is Verdict.NO_MATCH:
            outcomes[leader[face]] = Placement(led.group, Verdict.MATCH, link.score, face)
    return outcomes


def _spares(
    faces: Mapping[int, Member], links: list[Link], confirmed: Collection[Pair], rejected: Collection[Pair]
) -> dict[int, Link]:
    """Each with the link to its leader. A spare view that anything else bears on is judged like any face."""
    own = defaultdict(list)
    for link in links:
        own[link.first].append(link)
        own[link.second].append(link)
    vouched, apart = _both_ways(confirmed), _both_ways(rejected)
    return {
        face: max(own[face], key=lambda link: link.score)
        for face, member in faces.items()
        if (leader := faces.get(member.spare_of or face)) and leader.spare_of is None and leader is not member
        if {end for link in own[face] for end in (link.first, link.second)} == {face, leader.id}
        if (member.site, member.claimant) == (leader.site, leader.claimant)
        if not vouched[face] and leader.id not in apart[face]
    }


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
        self.links: dict[int, dict[int, Link]] = {face: {} for face in self.faces}
        for link in sorted(
            links, key=lambda link: (link.is_copy, link.verdict is Verdict.MATCH, link.score, link.mirrored)
        ):
            if link.second not in self.apart[link.first]:
                self.links[link.first][link.second] = self.links[link.second][link.first] = link
        self.groups = {face: {face} for face in self.faces}
        self.reversed = dict.fromkeys(self.faces, False)
        """Faces of one group that differ in this stand for opposite sides of a saw cut."""
        for first, second in sorted(confirmed):
            self._join(first, second)
        self.facing, self.copied = self._objected(FACING, NOT_A_STUMP), self._objected(COPIED)
        self.tainted = self._tainted()
        self.held = {face: reason for face in self.faces if (reason := self._ambiguity(face))}

    def follow_links(self) -> None:
        def strongest_first(link: Link) -> tuple[float, list[str]]:
            return -link.score, sorted((self.faces[link.first].rank, self.faces[link.second].rank))

        for link in sorted(
            {link for each in self.links.values() for link in each.values()}, key=strongest_first
        ):
            sure = link.verdict is Verdict.MATCH and not self.held.keys() & {link.first, link.second}
            if sure and not self._obstacle(link.first, link.second):
                self._join(link.first, link.second)

    def outcome(self, face: int) -> Placement:
        links, own = self.links[face], self.groups[face]

        def best(partners: Iterable[int]) -> int:
            return max(
                partners, key=lambda other: (links[other].score if other in links else 0, self._place(other))
            )

        head = min(own, key=self._place)
        speaks_for_all = face == head and own <= self.tainted and not any(self.vouched[each] for each in own)
        doubts = [other for other in links.keys() - own if self._answers_for(face, other)]
        if doubts and (len(own) == 1 or speaks_for_all):
            partner = best(doubts)
            reason = self.held.get(face) or self._obstacle(face, partner) or DOUBTFUL
            return Placement(head, Verdict.REVIEW, links[partner].score, partner, reason)
        if len(own) == 1:
            return Placement(face, Verdict.NO_MATCH)
        partner = best(self.vouched[face] or own & links.keys())
        return Placement(head, Verdict.MATCH, links[partner].score if partner in links else None, partner)

    def _answers_for(self, face: int, other: int) -> bool:
        """One doubt makes one review: of the ambiguous face, or else of the later of two lone faces."""
        if self.apart[face] & self.groups[other]:
            return False  # a person has already turned this log down
        if face in self.held or other in self.held:
            return face in self.held
        if self._is_saw_cut(self.links[face][other]):
            return False
        is_settled = len(self.groups[other]) > 1 and other not in self.copied[face]
        return is_settled or self._place(other) < self._place(face)

    def _is_saw_cut(self, link: Link) -> bool:
        """Its two sides are two logs, and nothing is in doubt."""
        return self._objection(link) == FACING and not link.is_copy and Stage.STUMP not in self._stages(link)

    def _objected(self, *reasons: str) -> dict[int, set[int]]:
        return _both_ways(
            (face, other)
            for face, partners in self.links.items()
            for other, link in partners.items()
            if self._objection(link) in reasons
        )

    def _objection(self, link: Link) -> str | None:
        return objection(link.relation, link.is_copy, self._stages(link))

    def _reverses(self, link: Link) -> bool:
        return is_reversed(link.relation, self._stages(link))

    def _stages(self, link: Link) -> Stages:
        return self.faces[link.first].stage, self.faces[link.second].stage

    def _tainted(self) -> set[int]:
        """Every repeat of a picture that two stages share. Nothing shows at which of them it was taken."""
        found: set[int] = set()
        waiting = {face for face in self.faces if self.copied[face] - self.groups[face]}
        while waiting:
            found |= waiting
            waiting = {
                other for face in waiting for other, link in self.links[face].items() if link.is_copy
            } - found
        return found

    def _ambiguity(self, face: int) -> str | None:
        """Why a face must wait for a person: its matches cannot be one log, or show no sign of being one."""
        if self.vouched[face] or face in self.tainted:
            return None
        links = self.links[face]
        matches = sorted(self._sure(face) - self.facing[face] - self.tainted, key=self._place)
        sides = {
            self._reverses(links[other]) for other in matches if self.faces[other].stage is not Stage.DISC
        }
        if len(sides) > 1:
            return FACING
        clusters = {other: {other} for other in matches}
        for first, second in combinations(matches, 2):
            if self.groups[first] is self.groups[second]:
                _merge(clusters, first, second)
            elif reason := self._conflict(self.groups[first], self.groups[second]):
                return reason
            elif second in self._sure(first):
                _merge(clusters, first, second)
        # A face that matches two views from its own stage is a view between them, as in a burst.
        others = [other for other in matches if self.faces[other].stage is not self.faces[face].stage]
        for first, second in combinations(others, 2):
            if (
                self.faces[first].stage is self.faces[second].stage
                and clusters[first] is not clusters[second]
            ):
                return RIVALS
        return None

    def _sure(self, face: int) -> set[int]:
        return {other for other, link in self.links[face].items() if link.verdict is Verdict.MATCH}

    def _obstacle(self, face: int, other: int) -> str | None:
        """To following the link between these two."""
        ours, theirs, link = self.groups[face], self.groups[other], self.links[face][other]
        if ours is theirs:
            return None
        if (objected := self._objection(link)) in (COPIED, NOT_A_STUMP):
            return objected
        if self.tainted & {face, other} and not link.is_copy:
            return RESTS_ON_COPY
        here, there = (
            {self.reversed[each] ^ flip for each in side if self.faces[each].stage is not Stage.DISC}
            for side, flip in (
                (ours, self.reversed[face]),
                (theirs, self.reversed[other] ^ self._reverses(link)),
            )
        )
        return self._conflict(ours, theirs) or (FACING if here and there and not here & there else None)

    def _conflict(self, ours: set[int], theirs: set[int]) -> str | None:
        if {self.faces[face].photo for face in ours} & {self.faces[face].photo for face in theirs}:
            return ONE_PHOTO
        if any(self.apart[face] & theirs for face in ours):
            return REJECTED
        if any(self.facing[face] & theirs for face in ours):
            return FACING
        for claim in ("site", "claimant"):
            here, there = (
                {getattr(self.faces[face], claim) for face in side} - {None} for side in (ours, theirs)
            )
            if here and there and not here & there:
                return TWO_SITES
        return None

    def _join(self, first: int, second: int) -> None:
        if self.groups[first] is not self.groups[second]:
            link = self.links[first].get(second)
            flip = self.reversed[first] ^ self.reversed[second] ^ bool(link and self._reverses(link))
            for face in self.groups[second]:
                self.reversed[face] ^= flip
            _merge(self.groups, first, second)

    def _place(self, face: int) -> tuple[int, str]:
        return self.faces[face].stage.order, self.faces[face].rank


def _both_ways(pairs: Iterable[Pair]) -> dict[int, set[int]]:
    partners = defaultdict(set)
    for first, second in pairs:
        partners[first].add(second)
        partners[second].add(first)
    return partners


def _merge(groups: dict[int, set[int]], first: int, second: int) -> None:
    ours, theirs = groups[first], groups[second]
    if ours is not theirs:
        ours |= theirs
        groups.update(dict.fromkeys(theirs, ours))
