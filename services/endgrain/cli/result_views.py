"""Photos' results as a person reads them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from endgrain.cli.output import print_json, say
from endgrain.cli.tables import counted, print_table, score_text
from endgrain.custody.answers.logs import LogSummary
from endgrain.custody.linking.results import PhotoResult
from endgrain.domain import PhotoStatus, Verdict
from endgrain.queues.steps import LEAF_STAGE

TABLE_ROWS = 1000

Line = tuple[str, str, str, str, str]
"""Log, photo, result, score and note."""


def show_results(results: Iterable[PhotoResult], as_json: bool, by_log: bool = False) -> None:
    if as_json:
        for result in results:
            print_json(result)
        return
    lines = (line for result in results for line in _lines(result))
    if by_log:
        by_first_sight = defaultdict(list)
        for line in lines:
            by_first_sight[line[0]].append(line)
        logs = sorted(by_first_sight, key=lambda log: not log)
        lines = (
            (log if n == 0 else "", *line[1:]) for log in logs for n, line in enumerate(by_first_sight[log])
        )
    while page := list(islice(lines, TABLE_ROWS)):
        print_table(("Log", "Photo", "Result", "Score", "Note"), page)


def _lines(result: PhotoResult) -> Iterator[Line]:
    """One for each usable face. A pile's unusable faces share one."""
    photo, status, faces = result["photo"], result["status"], result["faces"]
    prefix = ["duplicate"] if status == PhotoStatus.DUPLICATE else []
    unusable = [face for face in faces if face["log"] is None]
    for face in faces:
        if face["log"] is not None:
            size = f"{face['diameter_mm']} mm across" if face["diameter_mm"] else None
            note = "; ".join(filter(None, [*prefix, size, face["reason"]]))
            yield face["log"], photo, face["verdict"], score_text(face["score"]), note
    if unusable:
        count = [f"{len(unusable)} faces"] if len(unusable) > 1 else []
        yield "", photo, Verdict.UNUSABLE, "", "; ".join([*prefix, *count, unusable[0]["reason"] or ""])
    if not faces:
        yield "", photo, status, "", "no log end found" if _is_faceless(result) else result["reason"] or ""


def _is_faceless(result: PhotoResult) -> bool:
    return result["status"] == PhotoStatus.DONE and not result["faces"] and result["stage"] != LEAF_STAGE


class Summary:
    """Counts results as they pass, so that they need not be kept."""

    def __init__(self) -> None:
        self.logs: set[str] = set()
        self._statuses: Counter[str] = Counter()
        self._verdicts: Counter[str] = Counter()
        self._faceless = 0

    def counting(self, results: Iterable[PhotoResult]) -> Iterator[PhotoResult]:
        for result in results:
            self.logs.update(log for face in result["faces"] if (log := face["log"]))
            self._statuses[result["status"]] += 1
            self._verdicts.update(face["verdict"] for face in result["faces"])
            self._faceless += _is_faceless(result)
            yield result

    def show(self, logs: Sequence[LogSummary]) -> None:
        statuses = (f"{self._statuses[status]} {status}" for status in PhotoStatus if self._statuses[status])
        say(f"{counted(self._statuses.total(), 'photo')}: {', '.join(statuses)}.")
        for route, count in Counter(tuple(log["stages"]) for log in logs).most_common():
            where = f"{route[0]} only" if len(route) == 1 else " -> ".join(route)
            say(f"  {counted(count, 'log')}: {where}")
        for count, noun, remark in (
            (self._verdicts[Verdict.REVIEW], "face", "for a person to review"),
            (self._verdicts[Verdict.UNUSABLE], "face", "too poor to use"),
            (self._faceless, "photo", "without a log end"),
        ):
            if count:
                say(f"  {counted(count, noun)} {remark}", "yellow")
