"""Papers as the trade saves them."""

import csv
import io
from datetime import date, datetime
from pathlib import PurePosixPath

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import as_shown
from endgrain.custody.common.words import ImportKind
from endgrain.custody.formats.notes import read_deliveries
from endgrain.custody.formats.reading import Options, Reading
from endgrain.custody.formats.sheets import read_sites, read_tagged_logs
from endgrain.custody.imports.files import read_records
from endgrain.ingest.bulk.manifest import Manifest


def workbook(*sheets, merge=()):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"default_date_format": "dd/mm/yy", "strings_to_formulas": False}) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for first, last, column in merge:
                sheet.merge_range(first, column, last, column, "")
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return out.getvalue()


def as_text(rows, separator=",", encoding="utf-8"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue().encode(encoding)


def tags(text, **options):
    found = read_deliveries(text.encode(), "note.csv", Options(**options))
    return {each.name: [line.tag for line in each.declared or ()] for each in found}


NOTES = {
    "note": {"D-2001": 3},
    "note-1252": {"D-2003": 3},
    "note-dates": {"D-2008": 1, "D-2009": 1},
    "note-dup": {"D-2007": 2},
    "note-head": {"D-2012": 2},
    "note-merged": {"D-2010": 3},
    "note-no": {"D-2006": 1},
    "note-sum": {"D-2004": 2},
    "note-tagid": {"D-2005": 3},
    "note-title": {"D-2002": 3},
    "note-title2": {"D-2002": 3},
    "note-total2": {"D-2004": 2},
    "note-totallogs": {"D-2011": 2},
}


def test_the_sample_papers_are_read(shared_data):
    def read(kind, name):
        return read_records(
            kind, (shared_data / "formats/papers" / name).read_bytes(), name, Options(), Reading()
        )

    notes = {name: read(ImportKind.DELIVERIES, f"{name}.csv") for name in NOTES}
    assert {name: {each.name: len(each.declared) for each in notes[name]} for name in NOTES} == NOTES
    assert not [each.lots for note in notes.values() for each in note if each.lots]
    assert (notes["note-head"][0].supplier, notes["note-head"][0].date) == ("Tall & Co", date(2026, 12, 30))
    assert (notes["note-1252"][0].site, notes["note-1252"][0].declared[0].volume_m3) == (
        "Björkåsen 1:4",
        0.45,
    )
    assert notes["note-dates"][1].date == date(2027, 1, 2)
    for name in ("cp1252.csv", "utf16.txt"):
        [site] = read(ImportKind.SITES, name)
        assert (site.name, site.supplier, site.area_ha) == ("Åsele Södra", "Müller", 3.5)
    assert (
        read(ImportKind.SITES, "book.xlsx")[0].name,
        read(ImportKind.SITES, "sites-country.csv")[0].country,
    ) == (
        "A",
        "SE",
    )
    with pytest.raises(EndgrainError, match="holds no deliveries"):
        read(ImportKind.DELIVERIES, "note-headonly.csv")


@settings(max_examples=60)
@given(
    logs=st.lists(st.integers(1, 3000), min_size=1, max_size=5),
    title=st.sampled_from(
        [[], [["Delivery note"], []], [["Söderlund Skog AB, Åsele"], ["Printed", "2027-01-05"]]]
    ),
    head=st.sampled_from(["columns", "merged", "pairs", "labels"]),
    tag=st.sampled_from(["Tag", "TAG ID", "Log no.", "Tag #"]),
    footer=st.lists(st.sampled_from(["sum", "total", "count", "signature", "remark"]), unique=True),
    form=st.sampled_from([(",", "utf-8"), (";", "utf-8-sig"), (";", "cp1252"), ("\t", "utf-16"), None]),
)
def test_a_note_reads_the_same_however_it_is_laid_out_and_saved(logs, title, head, tag, footer, form):
    facts = {
        "Delivery note": "D-17",
        "Supplier": "Söderlund Skog AB",
        "Site": "Björkåsen",
        "Date": "2026-12-30",
    }

    def number(litres):
        return litres / 1000 if form is None else str(litres / 1000).replace(".", ".,"[form[0] == ";"])

    rows = [[tag, "Volume (m³)"], *([f"T{n}", number(litres)] for n, litres in enumerate(logs))]
    above, indent = [], []
    if head == "pairs":
        above = [*map(list, facts.items()), []]
    elif head == "labels":
        above = [[f"{label}: {value}"] for label, value in facts.items()]
    else:
        indent = [""] * len(facts)
        shared = [facts, facts.values(), *[indent if head == "merged" else facts.values()] * len(logs)]
        rows = [[*left, *row] for left, row in zip(shared, rows, strict=False)]
    below = {
        "sum": [*indent, "", number(sum(logs))],
        "total": [*indent, "Total", number(sum(logs))],
        "count": ["Total logs:", len(logs)],
        "signature": ["Driver signature"],
        "remark": ["Comments:", "snow on the load"],
    }
    rows = [*title, *above, *rows, *(below[each] for each in footer)]
    [read] = read_deliveries(as_text(rows, *form) if form else workbook(rows), "note")
    assert [read.name, read.supplier, read.site, str(read.date), read.lots] == [*facts.values(), None]
    assert [(line.tag, line.volume_m3) for line in read.declared] == [
        (f"T{n}", litres / 1000) for n, litres in enumerate(logs)
    ]


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("Delivery note D-1\nTag\nA\nB", {"D-1": ["A", "B"]}),
        ("Delivery,Tag\nD-1,A\nd-1 ,B", {"D-1": ["A", "B"]}),
        ("Delivery,D-1\nTag,Volume\nA,1\n\nDelivery,D-2\nTag,Volume\nB,1", {"D-1": ["A"], "D-2": ["B"]}),
        ("Delivery: D-1\nTag,Volume\nA,1\nPage 1 of 2\nTag,Volume\nB,1", {"D-1": ["A", "B"]}),
        ("Delivery,Tag\nD-1,A\nD-1 Total,1\nD-2,B\nGrand Total,2", {"D-1": ["A"], "D-2": ["B"]}),
        ("Delivery,Tag,Volume\nD-1,A,1\n,B,1\n,2,2", {"D-1": ["A", "B"]}),
        ("Delivery,Tag\nD-1,A\nD-2,\nThank you for your business,", {"D-1": ["A"], "D-2": []}),
        ("Delivery,Tag\nD-1,A1\nD-1,A2\nSztuk,2\nKierowca,Jan", {"D-1": ["A1", "A2"]}),
        ("Delivery,Tag\nD-1,A1\nExtra,A2", {"D-1": ["A1"], "Extra": ["A2"]}),
        ("Delivery,Log no,Tag ID\nD-1,1,A", {"D-1": ["A"]}),
        ("Delivery,Tag\nD-1,A\nTag,Delivery\nB,D-2", {"D-1": ["A"], "D-2": ["B"]}),
        ("Supplier,Delivery,Tag\nTotal Timber,Total 7,A", {"Total 7": ["A"]}),
    ],
)
def test_only_the_rows_of_a_note_become_logs(text, meant):
    assert tags(text) == meant


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Delivery,Etikett\nD-1,A\nD-1,B", "'Etikett' may hold"),
        ("Delivery,RFID chip\nD-1,A", "'RFID chip' may hold"),
        ("Delivery note\n\nLass;Etikett\nD-1;A", "no header row.*Lass, Etikett"),
        ("Delivery note,D-1\nSupplier,S\n\nEtikett,Kubik\nA,1", "no header row.*Etikett, Kubik"),
        ("Delivery note,D-1\nEtikett,Volume\n1001,1\n1002,1", "'Etikett' may hold"),
        ("Delivery,Tag,Site\nD,A,Tallmon\nD,B,Tallmon.", "line 3: the site 'Tallmon.' is written 'Tallmon'"),
        ("Delivery,Tag\nD-1,#N/A", "line 2: Tag holds the spreadsheet's error"),
        ("Delivery,Tag,Date\nD-1,A,02/01/2027", "day or month first"),
        (
            "Delivery,Tag,Date\nD-1,A,13/01/2027\nD-2,B,01/13/2027\nD-3,C,02/01/2027",
            "line 4.*day or month first",
        ),
        ("Delivery,Tag,Diameter\nD-1,A,120", "unit is not clear"),
        ("Site,Supplier,Country\nA,S,SE", "Import it as sites"),
    ],
)
def test_a_note_that_could_be_misread_names_the_cause(text, cause):
    with pytest.raises(EndgrainError, match=cause):
        tags(text)


def test_a_person_says_what_a_heading_means():
    text = "Delivery,Etikett\nD-1,A\nD-1,B"
    assert tags(text, columns={"etikett": "tag"}) == {"D-1": ["A", "B"]}
    assert tags(text, columns={"Etikett": ""}) == {"D-1": []}


@pytest.mark.parametrize("kind", [ImportKind.SITES, ImportKind.LOGS, ImportKind.SPECIES])
def test_a_note_is_no_other_kind_of_file(kind):
    with pytest.raises(EndgrainError, match="Import it as deliveries"):
        read_records(kind, b"Delivery,Tag,Site\nD,T,A", "note.csv", Options(), Reading())


@pytest.mark.parametrize(
    "text",
    [
        "Tag;Length (m);Diameter (cm);Volume (dm³)\nT;4,3;25,5;219",
        "Tag;length_mm;Diameter, m;Volym m3fub\nT;4.300;0,255;0,219",
        "Tag;Length;Diameter;Volume\n;dm;mm;m³\nT;43;255;0,219",
        "Tag;Length (cm);Diameter;Volume\nT;4,3 m;255 mm;0,219 m³",
        "Tag;Length;Diameter;Volume\nT;430;25,5;0,219",
    ],
)
def test_sizes_are_read_in_their_units(text):
    [log] = read_tagged_logs(text.encode(), "logs.csv")
    assert (log.length_cm, log.diameter_mm, log.volume_m3) == (430, 255, 0.219)


def test_wood_without_tags_is_declared_as_lots():
    [load] = read_deliveries(
        b"Delivery,Species,Volume,Pieces,HS code\nD,Gran,20.5,90,4403 23\nD,Tall,12,41,", "note.csv"
    )
    assert [(lot.species, lot.volume_m3) for lot in load.lots] == [("Gran", 20.5), ("Tall", 12)]
    assert (load.hs_heading, load.declared, load.log_count) == ("440323", None, 131)


@pytest.mark.parametrize(
    "table", ["Species;Volume\nGran;20,5\nTall;12\n;32,5", "Volume\n20,5\n12\nTotal;32,5"]
)
def test_a_note_may_name_its_delivery_above_a_table_of_lots(table):
    [load] = read_deliveries(f"Delivery note;D-1\nSite;A\n{table}".encode(), "note.csv")
    assert (load.name, load.site, [lot.volume_m3 for lot in load.lots]) == ("D-1", "A", [20.5, 12])


def test_a_workbook_gives_its_typed_and_merged_cells_from_every_sheet_with_a_table():
    header = ["Delivery", "Tag", "Site", "Date", "Length (cm)"]
    first = [header, [17, 1001, "A", datetime(2027, 1, 2), 1.234], [17, 1002, None], [17, 1003, "B"]]
    data = workbook([["Read me"]], first, [header, [18, "007", "C"]], merge=[(1, 2, 2)])
    one, two = read_deliveries(data, "book.xlsx")
    assert (one.name, one.date, one.declared[0].length_cm) == ("17", date(2027, 1, 2), 1.234)
    assert [(line.tag, line.site) for line in one.declared] == [("1001", "A"), ("1002", "A"), ("1003", "B")]
    assert two.declared[0].tag == "007"
    with pytest.raises(EndgrainError, match="rounded"):
        read_deliveries(workbook([header, ["D", 12345678901234567]]), "book.xlsx")
    with pytest.raises(EndgrainError, match="not a workbook"):
        read_deliveries(data[:-200], "book.xlsx")


@given(
    st.text(st.characters(categories=["L", "N", "So"]), min_size=1, max_size=12),
    st.sampled_from(["utf-8", "utf-16"]),
)
def test_unicode_text_is_never_taken_for_another_encoding(supplier, encoding):
    [site] = read_sites(f"site;supplier\nA;x{supplier}".encode(encoding), "sites.csv")
    assert site.supplier == as_shown(f"x{supplier}")


@pytest.mark.parametrize("written", ["Sweden", "se", "SWE", "Sverige", "Ruotsi"])
def test_a_country_is_known_by_its_codes_and_names(written):
    assert read_sites(f"site,country\nA,{written}\nA,SE".encode(), "sites.csv")[0].country == "SE"


@pytest.mark.parametrize("save", [workbook, lambda rows: as_text(rows, ";", "utf-16")])
def test_a_manifest_is_read_like_any_other_sheet(save):
    rows = [["Photos"], ["Delivery no:", "D-1"], ["Photo", "Log ID"], ["a.jpg", 7], ["Total", 1]]
    found = Manifest(save(rows), "manifest").facts_by_file([PurePosixPath("a.jpg")])
    assert list(found.values()) == [{"delivery": "D-1", "tag": "7"}]
    with pytest.raises(EndgrainError, match="'Plastic tag' may hold tags"):
        Manifest(save([["Photo", "Plastic tag"], ["a.jpg", 7]]), "manifest")
