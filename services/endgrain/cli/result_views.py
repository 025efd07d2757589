"""Photos' results as a person reads them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from endgrain.basics.domain import PhotoStatus, Verdict
from endgrain.cli.output import print_json, say
from endgrain.cli.tables import counted, print_table, score_text
from endgrain.custody.answers.results import PhotoResult
from endgrain.custody.answers.search import Log
from endgrain.custody.common.words import OriginGrade
from endgrain.queues.steps import LEAF_STAGE

TABLE_ROWS = 1000

Line = tuple[str, str, str, str, str, str]
"""Log, photo, grade of origin, result, score and measures."""


def show_results(
    results: Iterable[PhotoResult],
    as_json: bool,
    by_log: bool = False,
    verbose: bool = False,
) -> None:
    if as_json:
        for result in results:
            print_json(result.model_dump(mode="json"))
        return
    lines = (line for photo in results for line in _lines(photo, verbose))
    if by_log:
        by_first_sight = defaultdict(list)
        for line in lines:
            by_first_sight[line[0]].append(line)
        logs = sorted(by_first_sight, key=lambda log: not log)
        lines = (
            (log if n == 0 else "", *line[1:]) for log in logs for n, line in enumerate(by_first_sight[log])
        )
    while page := list(islice(lines, TABLE_ROWS)):
        print_table(("Log", "Photo", "Origin", "Result", "Score", "Measures"), page)


def _lines(photo: PhotoResult, verbose: bool) -> Iterator[Line]:
    """One for each usable face. Unusable faces with the same fault share one."""
    prefix = "duplicate; " * (photo.status is PhotoStatus.DUPLICATE)
    for face in (face for face in photo.faces if face.log):
        size = f"{face.diameter_mm} mm across" if face.diameter_mm else None
        said = "; ".join(filter(None, (face.note, face.reason, size)))
        result = " ".join([f"{said}.", *face.advice]) if face.advice else said
        grade = "" if face.origin_grade is OriginGrade.NONE else face.origin_grade
        yield str(face.log), photo.photo, grade, prefix + result, score_text(face.score) * verbose, ""
    unusable = [face for face in photo.faces if not face.log]
    for note, count in Counter(face.note for face in unusable).items():
        measures = next(face.reason or "" for face in unusable if face.note == note)
        yield "", photo.photo, "", prefix + f"{count} faces: " * (count > 1) + note, "", measures * verbose
    if photo.surplus and not photo.faces:
        yield "", photo.photo, "", "not needed", "", ""
    elif photo.sentence and not photo.faces:
        yield "", photo.photo, "", "retake, because no log end was found", "", ""
    elif not photo.faces:
        state = (None if photo.withdrawn else photo.status, photo.reason)
        yield "", photo.photo, "", ": ".join(filter(None, state)), "", ""


def _is_faceless(result: PhotoResult) -> bool:
    is_read = result.status == PhotoStatus.DONE and result.stage != LEAF_STAGE
    return is_read and not result.faces and not result.surplus


class RunningCount:
    """Counts results as they pass, so that they need not be kept."""

    def __init__(self) -> None:
        self.logs: set[str] = set()
        self._statuses: Counter[str] = Counter()
        self._verdicts: Counter[str] = Counter()
        self._faceless = 0

    def counting(self, results: Iterable[PhotoResult]) -> Iterator[PhotoResult]:
        for result in results:
            self.logs.update(log for face in result.faces if (log := face.log))
            self._statuses[result.status] += 1
            self._verdicts.update(face.verdict for face in result.faces)
            self._faceless += _is_faceless(result)
            yield result

    def show(self, logs: Iterable[Log]) -> None:
        statuses = (f"{self._statuses[status]} {status}" for status in PhotoStatus if self._statuses[status])
        say(f"{counted(self._statuses.total(), 'photo')}: {', '.join(statuses)}.")
        for route, count in Counter(tuple(log.stages) for log in logs).most_common():
            where = f"{route[0]} only" if len(route) == 1 else " -> ".join(route)
            say(f"  {counted(count, 'log')}: {where}")
        for count, noun, remark in (
            (self._verdicts[Verdict.REVIEW], "face", "for a person to review"),
            (self._verdicts[Verdict.UNUSABLE], "face", "to retake"),
            (self._faceless, "photo", "without a log end"),
        ):
            if count:
                say(f"  {counted(count, noun)} {remark}", "yellow")
