"""Photos' results as a person reads them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from endgrain.cli.output import console, print_json, say
from endgrain.cli.tables import add_row, counted, new_table, score_text
from endgrain.custody.logs import LogSummary
from endgrain.custody.results import PhotoResult
from endgrain.domain import PhotoStatus, Verdict

Line = tuple[str, str, str, str, str]
"""Log, photo, result, score and note."""


def show_results(results: Iterable[PhotoResult], as_json: bool, by_log: bool = False) -> None:
    if as_json:
        for result in results:
            print_json(result)
        return
    lines = [line for result in results for line in _lines(result)]
    if by_log:
        first_seen = {log: place for place, log in enumerate(dict.fromkeys(line[0] for line in lines))}
        lines.sort(key=lambda line: (not line[0], first_seen[line[0]]))
    table, previous = new_table("Log", "Photo", "Result", "Score", "Note"), None
    for log, *cells in lines:
        add_row(table, "" if by_log and log == previous else log, *cells)
        previous = log
    console.print(table)


def _lines(result: PhotoResult) -> Iterator[Line]:
    """One for each usable face. A pile's unusable faces share one."""
    photo, status, faces = result["photo"], result["status"], result["faces"]
    prefix = ["duplicate"] if status == PhotoStatus.DUPLICATE else []
    unusable = [face for face in faces if face["log"] is None]
    for face in faces:
        if face["log"] is not None:
            note = "; ".join(filter(None, [*prefix, face["reason"]]))
            yield face["log"], photo, face["verdict"], score_text(face["score"]), note
    if unusable:
        count = [f"{len(unusable)} faces"] if len(unusable) > 1 else []
        yield "", photo, Verdict.UNUSABLE, "", "; ".join([*prefix, *count, unusable[0]["reason"] or ""])
    if not faces:
        yield (
            "",
            photo,
            status,
            "",
            "no log end found" if status == PhotoStatus.DONE else result["reason"] or "",
        )


def show_summary(results: Sequence[PhotoResult], logs: Sequence[LogSummary]) -> None:
    statuses = Counter(result["status"] for result in results)
    say(
        f"{counted(len(results), 'photo')}: "
        + ", ".join(f"{statuses[s]} {s}" for s in PhotoStatus if statuses[s])
        + "."
    )
    routes = Counter(tuple(log["stages"]) for log in logs)
    for route, count in routes.most_common():
        where = f"{route[0]} only" if len(route) == 1 else " -> ".join(route)
        say(f"  {counted(count, 'log')}: {where}")
    verdicts = Counter(face["verdict"] for result in results for face in result["faces"])
    faceless = sum(result["status"] == PhotoStatus.DONE and not result["faces"] for result in results)
    for count, noun, remark in (
        (verdicts[Verdict.REVIEW], "face", "for a person to review"),
        (verdicts[Verdict.UNUSABLE], "face", "too poor to use"),
        (faceless, "photo", "without a log end"),
    ):
        if count:
            say(f"  {counted(count, noun)} {remark}", "yellow")
