"""Statements and suppliers' months as a person reads them."""

from collections.abc import Iterable, Iterator

from endgrain.cli.custody.record_views import log_counts
from endgrain.cli.output import print_line, say
from endgrain.cli.tables import print_table
from endgrain.custody.reports.months import SupplierMonths
from endgrain.custody.reports.statement import Statement
from endgrain.custody.reports.totals import UNSEEN, Split

AMOUNTS = ("Grade", "Logs", "Under bark, m³", "Of it shared, m³", "Over bark, m³")


def show_statements(statements: Iterable[Statement]) -> None:
    for made in statements:
        if not (made.commodities or made.not_covered):
            say("No wood has been delivered that meets those conditions.")
        print_table(
            ("HS", "Species", *AMOUNTS, "Claims", "Certificates"),
            (
                (
                    *(each.hs_heading, each.scientific_name or each.common_name),
                    *(*amount, ", ".join(each.claims), ", ".join(each.certificates)),
                )
                for each in made.commodities
                for amount in _amounts(each)
            ),
        )
        print_table(
            (
                "Delivery",
                "State",
                "Logs",
                "EUDR references",
                "Verification numbers",
                "Declaration identifiers",
            ),
            (
                (
                    *(each.name, each.state, log_counts(each), ", ".join(each.eudr_references or ())),
                    ", ".join(
                        f"{number} for {of}" for of, number in (each.verification_numbers or {}).items()
                    ),
                    ", ".join(each.declaration_identifiers or ()),
                )
                for each in made.deliveries
            ),
        )
        print_table(
            ("Site", "Supplier", "Permit", "EUDR reference"),
            ((each.site, each.supplier, each.permit, each.eudr_reference) for each in made.sites),
        )
        print_table(("Not covered", "Detail"), ((gap.kind, gap) for gap in made.not_covered))


def show_months(reports: Iterable[SupplierMonths]) -> None:
    for report in reports:
        until = f" to {report.until}" if report.until else ""
        print_line(f"Supplier {report.supplier}, from {report.since}{until}", "bold")
        print_table(
            ("Month", *AMOUNTS),
            ((each.month or "no date", *amount) for each in report.months for amount in _amounts(each)),
            "No wood was delivered in these months.",
        )
        print_table(
            ("Month", "Usable photos", "Unusable", "Unfinished"),
            (
                (each.month, *counts)
                for each in report.months
                if any(counts := (each.photos.usable, each.photos.unusable, each.photos.unfinished))
            ),
        )
        for heading, field in (("Open flag", "flags"), ("Spot check", "spot_checks")):
            print_table(
                ("Month", heading, "Count", "Logs"),
                (
                    (each.month, kind.label, found.count, ", ".join(found.logs))
                    for each in report.months
                    for kind, found in getattr(each, field).items()
                ),
            )


def _amounts(split: Split) -> Iterator[tuple[object, ...]]:
    for grade, each in (*split.grades.items(), (UNSEEN, split.unseen)):
        volumes = (each.volume_m3, each.shared_m3, each.over_bark_m3)
        if each.logs or any(volumes):
            yield grade, each.logs, *(f"{volume:.3f}" if volume else None for volume in volumes)
