"""Previews, closed versions and later facts as text."""

from collections.abc import Iterable, Sequence

from endgrain.cli.output import print_line, say
from endgrain.cli.tables import print_table
from endgrain.custody.closing.closed import Closed, Closing
from endgrain.custody.closing.later_facts import LaterFact
from endgrain.custody.closing.matters import Topic
from endgrain.custody.closing.preview import Preview
from endgrain.custody.closing.wording import amount_words, change_words, some_of, subject_words, volume


def show_preview(previews: Iterable[Preview]) -> None:
    for preview in previews:
        replaces = f", which replaces {preview.replaces}" if preview.replaces else ""
        print_line(f"{preview.kind.capitalize()} {preview.name}, version {preview.version}{replaces}", "bold")
        if preview.is_early:
            print_line("The month has not ended, and the statement will say so.", "yellow")
        _show_contents(preview)


def show_closing(closings: Iterable[Closing]) -> None:
    for closing in closings:
        version = closing.version
        print_line(f"{version.kind.capitalize()} {version.name}, {version}: {version.state}", "bold")
        if closing.statement.is_early:
            print_line("The month had not ended when it was signed.", "yellow")
        _show_contents(closing.statement)
        steps = [
            (each.signed_at, each.version, "signed", each.signed_by, each.why)
            for each in closing.past.versions
        ]
        steps += [(each.at, each.version, "reopened", each.who, each.why) for each in closing.past.reopenings]
        rows = ((f"{at:%Y-%m-%d %H:%M}", *rest) for at, *rest in sorted(steps, key=lambda step: step[0]))
        print_table(("UTC", "Version", "Was", "By", "Why"), rows)
        _show_facts("Later facts", closing.later)
        if not closing.later:
            print_line("Today's figures agree with those that were signed.")


def show_closed(found: Iterable[Closed]) -> None:
    rows = (
        (
            each.kind,
            each.name_today or each.name,
            each.version,
            each.state,
            each.signed_at.date(),
            each.signed_by,
            each.later_facts,
        )
        for each in found
    )
    print_table(
        ("Kind", "Name", "Version", "State", "Signed", "By", "Later facts"), rows, "Nothing is closed."
    )


def tell_closed(closed: Iterable[Closed]) -> None:
    """Beside today's figures."""
    for each in closed:
        say(each.sentence, "yellow" if each.later_facts else None)


def _show_contents(preview: Preview) -> None:
    for topic in Topic:
        if matters := [each for each in preview.open if each.topic is topic]:
            print_line(topic.label, "bold")
            rows = (
                (
                    some_of(each.deliveries),
                    ", ".join(amount_words(each.amount)),
                    some_of(each.logs),
                    each.detail,
                )
                for each in matters
            )
            print_table(("Delivery", "Wood", "Logs", "Matter"), rows)
    if not preview.open:
        print_line("Nothing is open.")
    if preview.replaces:
        _show_facts(f"Differences from version {preview.replaces.version}", preview.differences)
    total = preview.figures.total
    amounts = (*total.grades.items(), ("received", total.received), ("unseen", total.unseen))
    print_table(
        ("Origin", "Logs", "Under bark, m³", "Over bark, m³"),
        ((name, each.logs, volume(each.volume_m3), volume(each.over_bark_m3)) for name, each in amounts),
    )


def _show_facts(heading: str, facts: Sequence[LaterFact]) -> None:
    if facts:
        print_line(heading, "bold")
        rows = ((fact.delivery, subject_words(fact), change_words(fact)) for fact in facts)
        print_table(("Delivery", "Of", "Before and after"), rows)
