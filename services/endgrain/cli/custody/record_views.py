"""Records as a person reads them."""

from collections.abc import Iterable

from endgrain.access.organisations import Organisation
from endgrain.cli.custody.approval_views import show_proposals
from endgrain.cli.custody.log_views import show_cards
from endgrain.cli.output import print_line
from endgrain.cli.tables import print_table
from endgrain.custody.answers.delivery_list import ListedDelivery
from endgrain.custody.answers.papers import SiteReport, TagReport, hectares
from endgrain.custody.answers.reconcile import Reconciliation, Summary
from endgrain.custody.answers.spot_checks import AllChecks
from endgrain.custody.common.records import Site
from endgrain.custody.common.words import CheckResult
from endgrain.custody.history.entries import Entry


def show_sites(sites: Iterable[Site]) -> None:
    print_table(
        ("Site", "Supplier", "Country", "Permit", "EUDR reference", "Hectares", "Approval"),
        (
            (s.name, s.supplier, s.country, s.permit, s.eudr_reference, hectares(s), _approval(s))
            for s in sites
        ),
        "There are no sites.",
    )


def _approval(site: Site) -> str | None:
    return f"by {site.approved_by}" if site.approved_by else "waiting" if site.awaits_approval else None


def show_site_reports(reports: Iterable[SiteReport]) -> None:
    for each in reports:
        show_sites([each.site])
        if each.former_names:
            print_line(f"Former names: {', '.join(each.former_names)}.")
        print_line(f"Log ends {each.logs}, seen at the sawmill {each.arrived}, flagged {each.flagged}.")
        print_line(
            f"By grade of origin: {', '.join(f'{grade} {n}' for grade, n in each.origin_grades.items())}."
        )
        print_line(f"On record: stems {each.stems}, tagged logs {each.tagged_logs}.")
        shown = (f"; {result.label.lower()} {n}" for result, n in each.spot_checks.results.items() if n)
        print_line(f"Stumps checked {each.spot_checks.stumps}{''.join(shown)}.")
        print_table(("Delivery", "Its logs received"), each.deliveries.items())
        show_proposals(each.proposals)


def show_spot_checks(reports: Iterable[AllChecks]) -> None:
    for report in reports:
        for heading, groups in (("Supplier", report.suppliers), ("Site", report.sites)):
            print_table(
                (heading, "Stumps", *(result.capitalize() for result in CheckResult)),
                ((each.name or "not known", each.stumps, *each.results.values()) for each in groups),
                "No stump has been checked." if heading == "Site" else None,
            )


def show_deliveries(deliveries: Iterable[ListedDelivery]) -> None:
    print_table(
        ("Delivery", "State", "Declared", "Received", "Date", "Site", "Supplier", "Vehicle"),
        (
            (d.name, d.state, d.logs_declared, d.logs_received, d.date, d.site, d.supplier, d.vehicle)
            for d in deliveries
        ),
        "There are no deliveries.",
    )


def log_counts(summary: Summary) -> str:
    declared = "" if summary.logs_declared is None else f"{summary.logs_declared} declared, "
    return f"{declared}{summary.logs_received} received"


def show_reconciliations(results: Iterable[Reconciliation]) -> None:
    for result in results:
        counts = ", ".join(f"{count} {state.replace('_', ' ')}" for state, count in result.counts.items())
        print_line(f"Delivery {result.delivery.name}: {result.state.label}.", "bold")
        print_line(f"Logs: {log_counts(result)}. Lines: {counts}.")
        if result.expected_matches is not None:
            print_line(
                "Some logs were seen from one end only. If chance chose that end, "
                f"about {result.expected_matches} of the {result.logs_received} would match a forest photo. "
                "The others do not count as traced."
            )
        if result.exceeds_size:
            print_line("As measured, its logs cannot hold the volume that is declared.", "red")
        if result.unfinished:
            print_line(f"Not counted: {result.unfinished} of its photos are pending or failed.", "yellow")
        if result.unusable:
            print_line(f"Not counted: {result.unusable} of its photos show no usable end.", "yellow")
        rows = (
            (
                line.state.replace("_", " "),
                line.declared,
                line.log and line.log.log,
                line.origin_grade,
                None if line.volume_m3 is None else f"{line.volume_m3:.3f} m³ {line.bark} bark",
                line.volume_source,
                line.note,
            )
            for line in result.lines
        )
        print_table(("State", "Declared", "Log", "Grade", "Volume", "Source", "Note"), rows)
        if any(line.proposed for line in result.lines):
            print_line(
                "`endgrain delivery accept` counts the logs that came with no delivery for this one.",
                "yellow",
            )
        show_proposals(result.proposals)


def show_tags(reports: Iterable[TagReport]) -> None:
    for report in reports:
        known = report.record.model_dump(exclude_none=True) | {"cut into": ", ".join(report.children)}
        print_table(("Field", "Value"), ((name, value) for name, value in known.items() if value != ""))
        show_cards(report.ends, "No end of it is known.")
        if report.claims:
            print_line("These showed the tag after the forest, and nothing else ties them to it:", "yellow")
            show_cards(report.claims)


def show_entries(entries: Iterable[Entry]) -> None:
    print_table(
        ("Entry", "When", "Who", "What", "Hash"),
        (
            (e.number, e.at[:19], e.who, ": ".join(filter(None, (e.summary, e.why))), e.hash[:12])
            for e in entries
        ),
        "The history is empty.",
    )


def show_organisations(organisations: Iterable[Organisation]) -> None:
    rows = ((each.name, "yes" if each.receives else "no") for each in organisations)
    print_table(("Organisation", "Receives wood"), rows, "There is only the host.")
