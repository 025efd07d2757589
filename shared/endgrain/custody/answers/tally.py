"""The tally of a pile or load: its logs counted once each, their outcomes and sizes, and its papers."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from statistics import median
from typing import NamedTuple

from pydantic import BaseModel
from sqlalchemy import Connection, func, select

from endgrain.basics.domain import AFTER_FOREST, PhotoStatus, Stage
from endgrain.basics.text import _, ngettext
from endgrain.custody.answers.measuring import dimensions_of
from endgrain.custody.answers.outcomes import Answer, sentence_of
from endgrain.custody.answers.results import FaceResult, PhotoResult, photos_numbered
from endgrain.custody.common.problems import NotFound
from endgrain.custody.common.records import Delivery
from endgrain.db.database import among
from endgrain.db.tables import ORIGINAL_ID, photos
from endgrain.db.visibility import photos_naming
from endgrain.loads.numbering import in_runs
from endgrain.loads.terms import Dimensions, Outcome
from endgrain.loads.volume import Piece, Sizes, sizes_of


class Retake(BaseModel):
    """Logs that no photo shows well enough, by their numbers in one photo's picture."""

    id: int
    photo: str
    numbers: list[int]

    def __str__(self) -> str:
        return f"{self.photo}: {in_runs(self.numbers)}"


class Tally(BaseModel):
    sentence: str
    count: int
    """Logs, with those that are too small to identify."""
    at_least: int
    """Below `count` when photos that could not be lined up may show the same logs."""
    outcomes: dict[Outcome, int]
    declared: int | None
    """How many logs the delivery's papers give."""
    agrees: bool | None
    """Whether the count is theirs. Null without papers, and while it could still be."""
    count_sentence: str
    sizes: Sizes | None
    retakes: list[Retake]
    unfinished: int
    """Photos that are pending or failed, and so not counted."""
    photos: list[PhotoResult]
    dimensions: dict[int, Dimensions]
    """What people gave, by photo."""


class _View(NamedTuple):
    photo: PhotoResult
    face: FaceResult


def tally_of_delivery(connection: Connection, delivery: Delivery, declared: int | None = None) -> Tally:
    """From the photos of the load as it was received or, until there are any, as it was loaded."""
    its_own = select(*photos.c["id", "stage"]).where(
        photos_naming(connection, "delivery", [delivery.name]),
        photos.c.stage.not_in([Stage.DISC, Stage.STUMP]),
        func.coalesce(photos.c.sha256, photos.c.erased_sha256).is_not(None),
        ~photos.c.is_withdrawn,
    )
    rows = connection.execute(its_own.order_by(photos.c.id)).all()
    received = [row.id for row in rows if row.stage != Stage.FOREST]
    if declared is None:
        listed = None if delivery.lots else len(delivery.declared or ())  # a lot has no count
        declared = delivery.log_count or listed or None
    return tally_of(connection, received or [row.id for row in rows], declared)


def tally_of(connection: Connection, photo_ids: Collection[int], declared: int | None = None) -> Tally:
    shown = photos_numbered(connection, _originals(connection, photo_ids))
    given = dimensions_of(connection, [photo.id for photo in shown])
    logs, at_least = _logs_in(shown)
    best = [min(views, key=_precedence) for views in logs]
    outcomes, in_forest = (
        Counter(view.face.outcome for view in best),
        bool(shown) and not any(photo.stage in AFTER_FOREST for photo in shown),
    )
    unfinished = sum(photo.status in (PhotoStatus.PENDING, PhotoStatus.FAILED) for photo in shown)
    may_agree = declared is None or (at_least <= declared and (declared <= len(logs) or unfinished > 0))
    is_sure = at_least == len(logs) and not unfinished
    return Tally(
        sentence=sentence_of([Answer(view.face.outcome, view.face.note) for view in best], in_forest),
        count=len(logs),
        at_least=at_least,
        outcomes={outcome: outcomes[outcome] for outcome in Outcome},
        declared=declared,
        agrees=None if not shown or declared is None or (may_agree and not is_sure) else may_agree,
        count_sentence=_count_sentence(at_least, len(logs), len(shown) - unfinished, declared),
        sizes=sizes_of(list(_pieces(logs, given))),
        retakes=_retakes(best),
        unfinished=unfinished,
        photos=shown,
        dimensions=given,
    )


def _originals(connection: Connection, photo_ids: Collection[int]) -> list[int]:
    query = select(photos.c.id, ORIGINAL_ID)
    original = dict(connection.execute(query.where(among(photos.c.id, photo_ids))).all())
    if unknown := set(photo_ids) - original.keys():
        raise NotFound(f"There is no photo {min(unknown)}.")
    return list(dict.fromkeys(original[photo_id] for photo_id in photo_ids))


def _logs_in(shown: Sequence[PhotoResult]) -> tuple[list[list[_View]], int]:
    """Each log's views, and how many logs there are at least."""
    if len(shown) < 2:
        logs = [[_View(photo, face)] for photo in shown for face in photo.faces]
        return logs, len(logs)
    from endgrain.loads.counting import count_logs
    from endgrain.loads.overlap import PileView

    count = count_logs(
        [PileView([face.polygon for face in each.faces], [face.log for face in each.faces]) for each in shown]
    )
    logs = [[_View(shown[photo], shown[photo].faces[face]) for photo, face in log] for log in count.logs]
    whole: dict[str | int, list[_View]] = defaultdict(list)
    for number, views in enumerate(logs):
        ends = ((view.face.log, view.face.other_end or view.face.opposite_end) for view in views)
        tied = (min(own, other) for own, other in ends if own and other)
        whole[next(tied, number)] += views
    return list(whole.values()), min(count.at_least, len(whole))


def _precedence(view: _View) -> int:
    return list(Outcome).index(view.face.outcome)


def _pieces(logs: Sequence[Sequence[_View]], given: Mapping[int, Dimensions]) -> Iterator[Piece]:
    """Where the photos have one length between them, it holds for all."""
    lengths = {
        photo: (each.log_length_m, each.taper_mm_per_m) for photo, each in given.items() if each.log_length_m
    }
    common = next(iter(lengths.values())) if len(set(lengths.values())) == 1 else (None, None)
    for views in logs:
        if diameters := [view.face.diameter_mm for view in views if view.face.diameter_mm]:
            yield Piece(
                median(diameters),
                *next((lengths[v.photo.id] for v in views if v.photo.id in lengths), common),
            )


def _retakes(best: Sequence[_View]) -> list[Retake]:
    numbers = defaultdict(list)
    for photo, face in best:
        if face.outcome is Outcome.RETAKE:
            numbers[photo.id, photo.photo].append(face.number)
    return [Retake(id=photo, photo=name, numbers=sorted(each)) for (photo, name), each in numbers.items()]


def _count_sentence(at_least: int, count: int, photo_count: int, declared: int | None) -> str:
    logs = (
        ngettext("%(most)d log", "%(most)d logs", count)
        if at_least == count
        else _("%(least)d to %(most)d logs")
    )
    text = ngettext("%(logs)s in %(num)d photo", "%(logs)s in %(num)d photos", photo_count) % {
        "logs": logs % {"least": at_least, "most": count},
        "num": photo_count,
    }
    if declared is not None:
        text += _("; the papers say %(num)d") % {"num": declared}
        if declared > count and photo_count:
            text += _(", so the photos show %(num)d fewer") % {"num": declared - count}
        elif declared < at_least == count:
            text += _(", so the photos show %(num)d more") % {"num": at_least - declared}
        elif declared < at_least:
            text += _(", so the photos show at least %(num)d more") % {"num": at_least - declared}
    doubt = _("Photos that could not be lined up may show the same logs.")
    return f"{text}. {doubt}" if at_least < count else f"{text}."
