"""The signed statement as an auditor reads it."""

from collections.abc import Sequence

from endgrain.custody.closing.figures import Figures, Group
from endgrain.custody.closing.ledger import Ground, Load
from endgrain.custody.closing.matters import Matter, Topic
from endgrain.custody.closing.preview import Signed
from endgrain.custody.closing.typesetting import Sheets
from endgrain.custody.closing.wording import (
    GRADES,
    amount_words,
    change_words,
    some_of,
    state_words,
    subject_words,
    volume,
)
from endgrain.custody.common.words import VolumeSource
from endgrain.custody.reports.totals import Amount, Split

FIGURES = (("Logs", 0.8), ("Under bark, m³", 1.15), ("Over bark, m³", 1.15), ("Logs with no volume", 1.15))
UNSEEN = "Declared in the papers, and shown by no photo of its delivery. It is not counted as received."
MOST_DIFFERENCES = 500


def statement_pdf(signed: Signed) -> bytes:
    subject = f"{signed.kind} {signed.name}"
    sheets, figures = Sheets(f"Statement of origin: {subject}", signed.signed_by), signed.figures
    _opening(sheets, signed)
    _grades(sheets, figures.total)
    sources = [
        each.model_copy(update={"name": each.name and VolumeSource(each.name).label.capitalize()})
        for each in figures.by_source
        if each.received != Amount()
    ]
    if sources:
        sheets.heading("Whose figure the received volume is")
        rows = ([each.name or "No volume is known", *_cells(each.received)] for each in sources)
        sheets.table([("Source", 5.75), *FIGURES], rows, 1)
    _groups(sheets, "By species", "Species", figures.by_species, "Not given")
    claims = "A claim is the supplier's word, as its papers give it. No certificate has been checked."
    _groups(sheets, "By claim", "Claim", figures.by_claim, "No claim", claims)
    _groups(sheets, "By delivery", "Delivery", figures.by_delivery, "In no delivery")
    _deliveries(sheets, figures)
    _groups(sheets, "By site", "Site", figures.by_site, "No known site")
    _sites(sheets, figures.sites)
    for topic in Topic:
        _matters(sheets, topic, [each for each in signed.open if each.topic is topic])
    _differences(sheets, signed)
    _checking(sheets, signed)
    return sheets.pdf(f"Version {signed.version}, signed on {signed.signed_at:%Y-%m-%d}, of {subject}")


def _opening(sheets: Sheets, signed: Signed) -> None:
    last, reopening = signed.replaces, signed.reopening
    counts = [(topic, sum(each.topic is topic for each in signed.open)) for topic in Topic]
    sheets.facts(
        [
            ("Period", f"{signed.since} to {signed.until}" if signed.since else f"Delivery {signed.name}"),
            ("Signed by", signed.signed_by),
            ("Signed on", f"{signed.signed_at:%Y-%m-%d %H:%M} UTC"),
            ("Version", str(signed.version)),
            (
                "Replaces",
                f"Version {str(last).removeprefix('version ')}\n{last.fingerprint}" if last else None,
            ),
            (
                "Reopened",
                f"By {reopening.who} on {reopening.at:%Y-%m-%d}: {reopening.why}" if reopening else None,
            ),
            ("Reason" if last else "Remark", signed.why),
            (
                "Open matters",
                ". ".join(f"{topic.label}: {count}" for topic, count in counts if count) or "None",
            ),
        ]
    )
    if signed.is_early:
        sheets.text("This month had not ended when it was signed. Wood that came later is not in it.", True)
    sheets.text(
        "This statement says how much wood was received, and whose word its origin rests on. "
        "It is not a due-diligence statement, and no finding that any rule or standard is met. "
        "A match is evidence that two photos show one log. "
        "Volumes under bark and over bark stand apart, and are never added."
    )


def _cells(amount: Amount) -> list[str]:
    logs, without = (f"{count:,}" if count else "-" for count in (amount.logs, amount.logs_without_volume))
    return [logs, volume(amount.volume_m3), volume(amount.over_bark_m3), without]


def _grades(sheets: Sheets, total: Split) -> None:
    sheets.heading("By the grade of its origin")
    columns = [("Grade", 1.15), ("What it means", 4.6), *FIGURES]
    rows = ([grade.capitalize(), GRADES[grade], *_cells(amount)] for grade, amount in total.grades.items())
    sheets.table(columns, rows, 2, ["Received", "", *_cells(total.received)])
    sheets.table([("Apart", 1.15), ("", 4.6), *FIGURES], [["Not seen", UNSEEN, *_cells(total.unseen)]], 2)


def _groups(
    sheets: Sheets, heading: str, noun: str, groups: Sequence[Group], nameless: str, remark: str | None = None
) -> None:
    if not groups:
        return
    sheets.heading(heading)
    if remark:
        sheets.text(remark)
    rows = (
        [group.name or nameless, str(grade), *_cells(amount)]
        for group in groups
        for grade, amount in (*group.grades.items(), ("not seen", group.unseen))
        if amount != Amount()
    )
    sheets.table([(noun, 4.6), ("Origin", 1.15), *FIGURES], rows, 2)


def _deliveries(sheets: Sheets, figures: Figures) -> None:
    if figures.deliveries:
        sheets.heading("The deliveries and their papers")
        rows = (
            [
                load.name,
                str(load.day or ""),
                "\n".join(filter(None, (load.supplier, load.certificate))),
                state_words(load.state),
                _references(load),
            ]
            for load in figures.deliveries
        )
        columns = ("Delivery", 2), ("Day", 1.2), ("Supplier and certificate", 2), ("State", 2), ("EUDR", 3)
        sheets.table(columns, rows)


def _references(load: Load) -> str:
    numbers = load.verification_numbers
    lines = [
        f"Reference {each}" + (f", with verification number {numbers[each]}" if each in numbers else "")
        for each in dict.fromkeys([*load.eudr_references, *numbers])
    ]
    lines += [f"Declaration {each}" for each in load.declaration_identifiers]
    return "\n".join(lines) or "None in its papers"


def _sites(sheets: Sheets, sites: Sequence[Ground]) -> None:
    if sites:
        sheets.heading("The sites and their plots")
        rows = (
            [
                *(
                    each or ""
                    for each in (site.name, site.supplier, site.country, site.permit, site.eudr_reference)
                ),
                "None" if not site.plot else "On record" if site.is_approved else "Not approved",
            ]
            for site in sites
        )
        names = ("Site", "Supplier", "Country", "Permit", "EUDR reference", "Plot")
        sheets.table(list(zip(names, (2.4, 1.8, 1, 1.5, 2, 1.3), strict=True)), rows)


def _matters(sheets: Sheets, topic: Topic, matters: Sequence[Matter]) -> None:
    if matters:
        sheets.heading(topic.label)
        rows = (
            [some_of(each.deliveries), "\n".join([each.detail, *_summed(each)]), some_of(each.logs)]
            for each in matters
        )
        sheets.table([("Delivery", 2), ("Matter", 5), ("Logs", 3)], rows)


def _summed(matter: Matter) -> list[str]:
    words = amount_words(matter.amount)
    return [", ".join(words)] if words else []


def _differences(sheets: Sheets, signed: Signed) -> None:
    if signed.replaces is None:
        return
    sheets.heading(f"Differences from version {signed.replaces.version}")
    if not signed.differences:
        sheets.text("No figure differs.")
        return
    if len(signed.differences) > MOST_DIFFERENCES:
        sheets.text(
            f"These are the first {MOST_DIFFERENCES}. statement.json has all {len(signed.differences):,}."
        )
    rows = (
        [fact.delivery or "", subject_words(fact), change_words(fact)]
        for fact in signed.differences[:MOST_DIFFERENCES]
    )
    sheets.table([("Delivery", 2), ("Of", 2.5), ("Before and after", 5.5)], rows)


def _checking(sheets: Sheets, signed: Signed) -> None:
    sheets.heading("How to check this statement")
    sheets.text(
        "The signature is on the ZIP file that holds this PDF, its data and its dossier. "
        "A loose copy of the PDF proves nothing. Ask the issuer for their key, and run:\n"
        "endgrain verify-dossier FILE.zip --key KEY"
    )
    sheets.facts(
        [("Issuer's key", signed.signer), ("History", signed.history_head), ("Software", signed.software)]
    )
