"""A matcher's turn: it searches the gallery face by face, and links a few faces at a time."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache

from sqlalchemy import Connection, bindparam, select

from endgrain.basics.domain import Stage
from endgrain.db.database import IDS, AnyRow, among
from endgrain.db.tables import INCOMPLETE, faces, jobs, photos, templates
from endgrain.matcher.blocks import StillLoading
from endgrain.matcher.early import early_searches
from endgrain.matcher.expected import Expectations
from endgrain.matcher.linking import could_be_spare, link, places_of
from endgrain.matcher.parts import Parts
from endgrain.matcher.progress import Progress, keep, progress_of
from endgrain.matcher.searcher import Searcher
from endgrain.matcher.stored import Stored
from endgrain.matcher.watch import watch
from endgrain.matching.piles import by_whole_photos
from endgrain.matching.search import Search
from endgrain.queues.jobs import finish_for_the_line
from endgrain.queues.steps import Lane, Step, Urgency
from endgrain.servers.backend import Backend
from endgrain.vision.process import give_back_memory
from endgrain.workers.batch import Batch, NextSteps

LINKED_FACES = 16
"""In one turn. The grouping lock is held for them, and the line waits."""

_IS_ITS_TEMPLATE = (templates.c.face_id == faces.c.id) & (templates.c.version == photos.c.version)
_OWN = (
    select(*templates.c["position", "found_from"], *faces.c["photo_id", "searched_version"], jobs.c.all_ages)
    .add_columns(*photos.c["stage", "site", "delivery", "tag", "camera", "organisation"])
    .select_from(faces.join(photos).join(jobs).outerjoin(templates, _IS_ITS_TEMPLATE))
    .where(among(photos.c.id, IDS), faces.c.matchable, photos.c.version == bindparam("version"))
    .order_by(templates.c.position)
)


class Matcher:
    """Each face is searched among earlier positions only.

    So every pair is compared once, by its later face, whichever matcher takes it and whenever.
    """

    def __init__(self, backend: Backend, part: int = 1) -> None:
        self._backend, self._expectations = backend, Expectations()
        self.parts = Parts(backend, part)

    def match(self, connection: Connection, batch: Batch) -> NextSteps:
        """All the searching comes before the grouping lock is taken."""
        searcher = Searcher(self._backend, self.parts, connection, self._expectations)
        stored = searcher.stored
        own: dict[int, list[AnyRow]] = defaultdict(list)
        for row in connection.execute(_OWN, {"ids": list(batch.photo_ids), "version": stored.version}):
            own[row.photo_id].append(row)
        progress = progress_of(stored, batch.photo_ids)
        following: dict[int, Step | None] = {}
        ready: dict[int, Search] = {}
        answered = []
        for photo_id in batch:
            rows, room = own[photo_id], LINKED_FACES - len(ready)
            may_be_early = (
                batch.urgency is Urgency.CAMERA and len(rows) <= room and not progress[photo_id].searched
            )
            try:
                if may_be_early and (found := early_searches(searcher, rows)):
                    following[photo_id] = Step.MATCH
                    answered.append(photo_id)
                else:
                    following[photo_id], found = _work_on(searcher, batch, rows, progress[photo_id], room)
            except StillLoading:
                following[photo_id] = Step.MATCH
                break
            ready |= found
            # The next search would add a spare view to the index, where it must not be.
            if len(ready) == LINKED_FACES or any(could_be_spare(*each) for each in found.items()):
                break
        if answered:  # should another matcher get this before the commit, the sweep sends one more
            self._backend.broker.send(Lane(Step.MATCH))
        if ready:
            link(stored, ready)
        if answered:
            finish_for_the_line(connection, answered)
        if any(step is None and progress[photo_id].searched for photo_id, step in following.items()):
            give_back_memory()  # after a photo that took several turns
        return following


def _work_on(
    searcher: Searcher, batch: Batch, own: Sequence[AnyRow], progress: Progress, room: int
) -> tuple[Step | None, dict[int, Search]]:
    """The photo's next step, and up to `room` of its searches to link now.

    None is linked until all are made, since a photo's faces decide together whether they are copies.
    """
    if not own:
        return Step.SEGMENT, {}  # the models changed while the photo was on its way
    positions = [row.position for row in own if row.position]
    if len(positions) < len(own) or any(row.found_from == INCOMPLETE for row in own):
        if positions:
            searcher.index_up_to(positions[-1])  # or the line's next frame would have the whole pile to index
        return Step.EMBED, {}
    new = _search(searcher, batch, own, progress.searched)
    searched, piece = progress.searched | new, {}
    if searched.keys() >= set(positions):
        decided = _as_a_whole(searcher.stored, {position: searched[position] for position in positions})
        # Whether a face is spare depends on the logs of all the others, so those are decided first.
        left = sorted(
            decided.keys() - progress.linked, key=lambda key: (could_be_spare(key, decided[key]), key)
        )
        piece = {position: decided[position] for position in left[:room]}
        if len(left) <= room:
            return None, piece
    keep(searcher.stored, own[0].photo_id, new, piece)
    return Step.MATCH, piece


def _search(
    searcher: Searcher, batch: Batch, own: Sequence[AnyRow], done: Collection[int]
) -> dict[int, Search]:
    """The next faces, until the turn is over."""
    stored, positions = searcher.stored, {row.position for row in own}
    scope = cache(lambda below: searcher.scope(below, own[0].all_ages, positions))
    expected = cache(lambda below: searcher.expected(own[0], scope(below)))
    new: dict[int, Search] = {}
    for row in (row for row in own if row.position not in done):
        if new and batch.is_over():
            break
        below = row.found_from or _before_siblings(row.position, positions)
        new[row.position] = searcher.search(
            row.position, stored.load(row.position), scope(below), Stage(row.stage), expected(below)
        )
        watch(stored, searcher.pipeline.method, row.position, positions)
    return new


def _before_siblings(key: int, keys: Collection[int]) -> int:
    """The faces of a photo that is no pile are enrolled in a row."""
    while key - 1 in keys:
        key -= 1
    return key


def _as_a_whole(stored: Stored, searches: Mapping[int, Search]) -> dict[int, Search]:
    """Without the findings of any face whose template has been retired since the search."""
    photo_of = {key: place.photo for key, place in places_of(stored, searches).items()}
    standing = {
        key: replace(
            search,
            findings=[each for each in search.findings if {each.first, each.second} <= photo_of.keys()],
        )
        for key, search in searches.items()
    }
    return by_whole_photos(standing, photo_of) if len(standing) > 1 else standing
