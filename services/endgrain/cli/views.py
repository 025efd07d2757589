"""Results as a person reads them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from rich import box
from rich.table import Column, Table
from rich.text import Text

from endgrain.cli.output import console, print_json, say
from endgrain.custody.chain import Chain, Sighting
from endgrain.custody.logs import LogSummary
from endgrain.custody.results import PhotoResult
from endgrain.domain import PhotoStatus, Verdict
from endgrain.local.supervisor import Service
from endgrain.queues.steps import Step
from endgrain.settings import Settings
from endgrain.text import printable

STYLES: dict[str, str] = {
    Verdict.MATCH: "green",
    Verdict.REVIEW: "yellow",
    Verdict.UNUSABLE: "dim",
    PhotoStatus.REJECTED: "red",
    PhotoStatus.FAILED: "red",
}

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
    table, previous = _table("Log", "Photo", "Result", "Score", "Note"), None
    for log, *cells in lines:
        _add(table, "" if by_log and log == previous else log, *cells)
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
            yield face["log"], photo, face["verdict"], _score(face["score"]), note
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
        f"{_count(len(results), 'photo')}: "
        + ", ".join(f"{statuses[s]} {s}" for s in PhotoStatus if statuses[s])
        + "."
    )
    routes = Counter(tuple(log["stages"]) for log in logs)
    for route, count in routes.most_common():
        where = f"{route[0]} only" if len(route) == 1 else " -> ".join(route)
        say(f"  {_count(count, 'log')}: {where}")
    verdicts = Counter(face["verdict"] for result in results for face in result["faces"])
    faceless = sum(result["status"] == PhotoStatus.DONE and not result["faces"] for result in results)
    for count, noun, remark in (
        (verdicts[Verdict.REVIEW], "face", "for a person to review"),
        (verdicts[Verdict.UNUSABLE], "face", "too poor to use"),
        (faceless, "photo", "without a log end"),
    ):
        if count:
            say(f"  {_count(count, noun)} {remark}", "yellow")


def show_chain(chain: Chain) -> None:
    console.print(f"Log {chain['log']}: {_count(len(chain['sightings']), 'sighting')}", style="bold")
    everyone = [*chain["sightings"], *chain["candidates"]]
    number = {sighting["face"]: str(place) for place, sighting in enumerate(everyone, start=1)}
    table = _table("#", "Stage", "Photo", "Taken", "Position", "Result", "Note")
    for each in everyone:
        is_own = each in chain["sightings"]
        verdict, note = (each["verdict"], each["reason"]) if is_own else ("not linked", f"log {each['log']}")
        taken = (each["captured_at"] or "").replace("T", " ")
        _add(
            table,
            number[each["face"]],
            each["stage"],
            each["photo"],
            taken,
            _position(each),
            verdict,
            note or "",
        )
    console.print(table)
    if chain["links"]:
        table = _table("Between", "Result", "Score", "Evidence")
        for link in chain["links"]:
            pair = " and ".join(sorted((number[face] for face in link["faces"]), key=int))
            measures = ", ".join(f"{name} {value:.3g}" for name, value in link["measures"].items())
            evidence = f"{link['basis']}, {link['relation']} ({measures})".replace("_", " ")
            _add(table, pair, link["verdict"], _score(link["score"]), evidence)
        console.print(table)


def show_status(
    counts: Mapping[str, int], queues: Mapping[Step, int], settings: Settings, services: Sequence[Service]
) -> None:
    console.print("Photos  " + ", ".join(f"{count} {name}" for name, count in counts.items()), soft_wrap=True)
    console.print("Queues  " + ", ".join(f"{count} {step}" for step, count in queues.items()))
    for label, url in (("API", settings.api_url), ("Flower", settings.flower_url)):
        if url:
            console.print(f"{label:<8}{url}")
    if services:
        table = _table("Service", "Process")
        for service in services:
            _add(table, service.name, str(service.pid or "not running"))
        console.print(table)


def _table(*headers: str) -> Table:
    """Text folds and is never cut, and a log id stays on one line so that it can be copied."""
    columns = (
        Column(
            header, overflow="fold", no_wrap=header == "Log", justify="right" if header == "Score" else "left"
        )
        for header in headers
    )
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)


def _add(table: Table, *cells: str) -> None:
    table.add_row(*(Text(printable(cell), style=STYLES.get(cell, "")) for cell in cells))


def _score(score: float | None) -> str:
    return "" if score is None else f"{score:.1f}"


def _position(sighting: Sighting) -> str:
    return "" if sighting["latitude"] is None else f"{sighting['latitude']:.5f}, {sighting['longitude']:.5f}"


def _count(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
