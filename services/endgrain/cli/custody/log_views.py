"""Logs as a person reads them."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from endgrain.cli.custody.approval_views import show_proposals
from endgrain.cli.output import print_line
from endgrain.cli.tables import counted, print_table, score_text
from endgrain.custody.answers.advice import advice_on, plain_reason
from endgrain.custody.answers.evidence import Sighting
from endgrain.custody.answers.log_chain import Doubt, LogChain
from endgrain.custody.answers.search import LogCard
from endgrain.custody.linking.review import Review

if TYPE_CHECKING:
    from endgrain.custody.answers.lookup import FoundFace

LINKS = {"match": "linked", "review": "in review", "no_match": "recorded", "unusable": "retake"}
"""By verdict."""


def show_chains(chains: Iterable[LogChain], verbose: bool = False) -> None:
    for chain in chains:
        origin = (
            f", from {', '.join(chain.sites)}{' by record' if chain.inherited else ''}" if chain.sites else ""
        )
        print_line(f"Log {chain.log}: {counted(len(chain.sightings), 'sighting')}{origin}", "bold")
        reasons = "".join(f" {reason.label}" for reason in chain.origin_reasons)
        print_line(f"Origin grade: {chain.origin_grade}.{reasons}")
        if chain.spot_check:
            print_line(f"Spot check of its stump: {chain.spot_check.label.lower()}.")
        if chain.other_end:
            print_line(f"Its other end: {chain.other_end}.")
        if chain.opposite_end and chain.opposite_end != chain.other_end:
            print_line(f"Opposite it in its pile: {chain.opposite_end}. The two count as one log.")
        if chain.same_stem:
            tags = f" (tagged {', '.join(chain.cut_from)})" if chain.cut_from else ""
            print_line(f"Other logs of its stem: {', '.join(chain.same_stem)}{tags}.")
        for flag in chain.flags:
            dismissal = f" Dismissed in review {flag.dismissed_by}." if flag.dismissed_by else ""
            print_line(f"{flag.kind.label}. {flag.detail}{dismissal}", "yellow" if dismissal else "red")
        print_table(
            ("Face", "Stage", "Photo", "Result", "Claims", "Note"),
            [
                *(_about(each, LINKS[each["verdict"]], _remark(each, verbose)) for each in chain.sightings),
                *(_about(each, "not linked", f"log {each['log']}") for each in chain.candidates),
                *(
                    _about(
                        each.sighting,
                        "withdrawn",
                        ": ".join(filter(None, (each.by and f"by {each.by}", each.why))),
                    )
                    for each in chain.withdrawn
                    if each.sighting
                ),
            ],
        )
        print_table(
            ("Faces", "Result", "Score", "Evidence", "Measures"),
            (
                (
                    " and ".join(map(str, link["faces"])),
                    link["verdict"].replace("_", " "),
                    score_text(link["score"]),
                    f"by its {link['basis']}, {link['relation'].replace('_', ' ')}",
                    _measures(link["measures"]) if verbose else None,
                )
                for link in chain.links
            ),
        )
        show_reviews(chain.reviews, None)
        show_proposals(chain.proposals)


def show_cards(cards: Iterable[LogCard], if_empty: str | None = "No log meets that search.") -> None:
    print_table(
        ("Log", "Seen at", "Origin", "Delivery", "Tag", "Grade", "Last seen", "State"),
        (
            (
                card.log,
                *(", ".join(each) for each in (card.stages, card.sites, card.deliveries, card.tags)),
                card.origin_grade,
                card.last_day,
                ", ".join(
                    ["in review"] * card.in_review + [flag.kind.label.lower() for flag in card.open_flags]
                ),
            )
            for card in cards
        ),
        if_empty,
    )


def show_flags(cards: Iterable[LogCard]) -> None:
    rows = ((card.log, flag.face, flag.kind, flag.detail) for card in cards for flag in card.open_flags)
    print_table(("Log", "Face", "Flag", "Detail"), rows, "No flag is open.")


def show_found(faces: Iterable["FoundFace"]) -> None:
    rows: list[Sequence[object]] = []
    for number, face in enumerate(faces, start=1):
        rows += [
            (
                number,
                "in doubt"
                if face.verdict == "review"
                else "found"
                if each.verdict == "match"
                else "less like",
                each.log.log,
                score_text(each.score),
                each.reason or f"{', '.join(each.log.sites)} ({each.log.origin_grade})".lstrip(),
            )
            for each in face.candidates
        ] or [(number, plain_reason(face.reason or "") or "no known origin", None, None, None)]
    print_table(("Face", "Result", "Log", "Score", "Origin"), rows, "No log end was found in that photo.")


def show_doubts(doubts: Iterable[Doubt]) -> None:
    print_table(
        ("Face", "Log", "Photo", "Resembles", "Score", "Reason"),
        (
            (
                face["face"],
                face["log"],
                face["photo"],
                other and f"{other['log']} {other['photo']}",
                score_text(face["score"]),
                face["reason"],
            )
            for face, other in ((doubt.face, doubt.candidate) for doubt in doubts)
        ),
        "Nothing waits for review.",
    )


def show_reviews(reviews: Iterable[Review], if_empty: str | None = "Nothing has been decided.") -> None:
    print_table(
        ("Review", "Action", "Face", "Who", "When", "Why"),
        (
            (
                each.id,
                f"undo of {each.undoes}" if each.undoes else f"{each.action}{' (undone)' * each.undone}",
                *(each.face, each.who, each.decided_at.isoformat(" ", "minutes"), each.why),
            )
            for each in reviews
        ),
        if_empty,
    )


def _remark(each: Sighting, verbose: bool) -> str:
    reason = each["reason"] or ""
    return " ".join([reason if verbose else plain_reason(reason), *advice_on(each["problems"])]).strip()


def _about(each: Sighting, result: str, note: str) -> tuple[object, ...]:
    position = None if each["latitude"] is None else f"{each['latitude']:.5f}, {each['longitude']:.5f}"
    doubtful = each["doubtful_time"] and f"doubtful clock {each['doubtful_time']}"
    taken = (each["captured_at"] or doubtful or "").replace("T", " ")
    claims = "; ".join(filter(None, (each["site"], each["delivery"], each["tag"], taken, position)))
    return each["face"], each["stage"], each["photo"], result, claims, note


def _measures(measures: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.3g}" for name, value in measures.items()).replace("_", " ")
