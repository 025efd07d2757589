"""Workbooks are read as they are shown, and no small file costs much memory."""

import io
import tracemalloc
import zipfile
from datetime import date, datetime

import pytest
import xlsxwriter
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import load_workbook

from endgrain.basics.errors import EndgrainError
from endgrain.custody.formats import notes
from endgrain.custody.formats.notes import read_deliveries
from endgrain.sheets import grids, markup
from endgrain.sheets.grids import read_grids

seeded = settings(max_examples=40, derandomize=True, deadline=None, database=None)
HEADER = ["Delivery", "Tag", "Length (cm)"]


def xlsx(rows, written="General", fill=None, **options):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, options) as book:
        sheet, style = book.add_worksheet(), book.add_format({"num_format": written})
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row, style)
        if fill:
            fill(sheet)
    return out.getvalue()


def xls(rows, written="General"):
    book, out = xlwt.Workbook(), io.BytesIO()
    sheet, style = book.add_sheet("Note"), xlwt.easyxf(num_format_str=written)
    for number, row in enumerate(rows):
        for place, cell in enumerate(row):
            sheet.write(number, place, xlwt.Formula(cell[1:]) if str(cell)[0] == "=" else cell, style)
    book.save(out)
    return out.getvalue()


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return out.getvalue()


def cell(shown, **attributes):
    names = {"value": "office:value", "kind": "office:value-type", "date": "office:date-value"}
    given = " ".join(
        f'{names.get(key) or "table:" + key.replace("_", "-")}="{value}"' for key, value in attributes.items()
    )
    return f"<table:table-cell {given}>{shown and f'<text:p>{shown}</text:p>'}</table:table-cell>"


def ods(*rows, header=HEADER, repeated=1):
    body = f"<table:table-row>{''.join(map(cell, header))}</table:table-row>"
    body += "".join(
        f'<table:table-row table:number-rows-repeated="{repeated}">{"".join(row)}</table:table-row>'
        for row in rows
    )
    body += f'<table:table-row table:number-rows-repeated="1048000">{cell("", number_columns_repeated=16384)}'
    content = f'<office:document-content><table:table table:name="A">{body}</table:table-row></table:table>'
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": content + "</office:document-content>",
        }
    )


def with_part(data, part, change):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    return zipped(files | {part: change(files[part])})


def declared(data):
    [delivery] = read_deliveries(data, "note")
    return [(line.tag, line.length_cm) for line in delivery.declared]


@pytest.mark.parametrize("save", [xlsx, xls])
@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("000000", "000123"),
        ('"K-"0000', "K-0123"),
        ('"K-"General', "K-123"),
        (r"00\-00;[Red]0", "01-23"),
        ("00", "123"),
        ("#,##0.00", "123"),
    ],
)
def test_a_tag_is_what_the_sheet_shows_and_a_length_is_its_number(save, written, shown):
    assert declared(save([HEADER, ["D", 123, 430]], written)) == [(shown, 430)]


@pytest.mark.parametrize(
    ("shown", "tag"), [("001230", "001230"), ("K-1230", "K-1230"), ("1 230", "1230"), ("1230,00", "1230")]
)
def test_an_open_document_gives_its_shown_tags(shown, tag):
    row = [cell("D"), cell(shown, kind="float", value=1230), cell("0430", kind="float", value=430)]
    assert declared(ods(row)) == [(tag, 430)]


def test_a_name_above_the_table_is_also_what_the_sheet_shows():
    [delivery] = read_deliveries(xlsx([["Delivery no", 17], ["Tag", "Site"], [1, 2]], "0000"), "note")
    assert (delivery.name, delivery.site, delivery.declared[0].tag) == ("0017", "0002", "0001")


@pytest.mark.parametrize(("tag", "written"), [(123, "[<1000]0000;0"), (12.6, "0000")])
def test_a_format_that_is_not_worked_out_or_hides_digits_is_named(tag, written):
    with pytest.raises(EndgrainError, match=rf"line 2: tag '{tag}'.*format its column as text"):
        declared(xlsx([HEADER, ["D", tag]], written))


@pytest.mark.parametrize(
    "data",
    [
        xlsx([HEADER, ["D", '="K-"&ROW()', 430]]),
        xlsx([HEADER, ["D", "K", "=2*215"]]),
        xlsx([HEADER, ["D"]], fill=lambda sheet: sheet.write_formula(1, 1, '="K"', None, "")),
        xlsx([["Delivery", '="D"'], ["Tag", "Site"], ["K", "A"]]),
        xls([HEADER, ["D", '="K-"&ROW()', 430]]),
        ods([cell("D"), cell("", formula="of:=1+1")]),
        with_part(
            with_part(xlsx([HEADER]), "xl/workbook.xml", lambda xml: xml.replace(b"fullCalcOnLoad", b"x")),
            "xl/worksheets/sheet1.xml",
            lambda xml: xml.replace(b"</row>", b'</row><row><c><v>1</v></c><c t="str"><f>A2</f></c></row>'),
        ),
    ],
    ids=range(7),
)
def test_formulas_that_were_never_calculated_are_refused(data):
    with pytest.raises(EndgrainError, match=r"never calculated\. Open the workbook"):
        declared(data)


def test_calculated_formulas_count_and_those_that_are_not_read_do_no_harm():
    def fill(sheet):
        sheet.write_formula(1, 1, '="K"', None, "K")

    rows = [[*HEADER, "Price"], ["D", None, 430, "=1+1"], ["Total", None, "=SUM(C2:C2)"]]
    assert declared(xlsx(rows, fill=fill)) == [("K", 430)]
    saved = with_part(
        xlsx([HEADER, ["D", "K", "=1-1"]]),
        "xl/workbook.xml",
        lambda xml: xml.replace(b"fullCalcOnLoad", b"x"),
    )
    assert declared(saved) == [("K", 0)]


def test_dates_and_merged_cells_are_read_in_every_format():
    header, day = ["Delivery", "Tag", "Date"], datetime(2027, 1, 2)
    rows = [header, ["D", "A", day]]
    for data in (xlsx(rows, "dd/mm/yy"), xlsx(rows, 14, date_1904=True), xls(rows, "M/D/YY")):
        assert read_deliveries(data, "note")[0].date == date(2027, 1, 2)
    first = [cell("D"), cell("A"), cell("2.1.27", kind="date", date="2027-01-02")]
    first.append(cell("FSC 100%", number_rows_spanned=2))
    [delivery] = read_deliveries(ods(first, [cell("D"), cell("B")], header=[*header, "Claim"]), "note")
    assert (delivery.date, delivery.claim) == (date(2027, 1, 2), "FSC 100%")


@seeded
@given(
    st.lists(
        st.lists(st.floats(-1e9, 1e9, width=32) | st.text("aå<&_x0D9 \n", max_size=9), max_size=30),
        max_size=4,
    ),
    st.booleans(),
)
def test_cells_are_those_that_another_library_reads(rows, is_inline):
    data = xlsx([["first"], *rows], constant_memory=is_inline)
    theirs = {
        (line, place): text
        for line, row in enumerate(
            load_workbook(io.BytesIO(data)).get_sheet_by_name("Sheet1", load_merged_cells=False).to_python(),
            1,
        )
        for place, value in enumerate(row)
        if (text := value.strip() if isinstance(value, str) else f"{value:.15g}")
    }
    [grid] = read_grids(data, "book", len)
    assert {(line, n): text for line, row in grid.lines for n, text in enumerate(row) if text} == theirs


@seeded
@given(st.data())
def test_a_damaged_workbook_is_read_or_refused_with_a_message(data):
    part = data.draw(st.sampled_from(["xl/workbook.xml", "xl/styles.xml", "xl/worksheets/sheet1.xml"]))

    def damaged(xml):
        values = [n + 2 for n in range(len(xml)) if xml[n : n + 2] in (b'="', b"v>")]
        place = data.draw(st.sampled_from(values))
        return xml[:place] + data.draw(st.sampled_from([b"-", b"9" * 30, b"x", b"<", b"1e999"])) + xml[place:]

    try:
        assert (
            read_grids(with_part(xlsx([HEADER, ["D", 1, 2]], "000"), part, damaged), "book", len) is not None
        )
    except EndgrainError as error:
        assert str(error).startswith("book")


def test_a_stray_cell_in_the_last_row_costs_no_memory():
    data = xlsx([HEADER, ["D", "A", 430]], fill=lambda sheet: sheet.write("S1048576", "x"))
    declared(data)  # loads what any first file does
    tracemalloc.start()
    try:
        assert declared(data) == [("A", 430)]
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def in_sheet(xml):
    return with_part(
        xlsx([HEADER]),
        "xl/worksheets/sheet1.xml",
        lambda old: old.replace(b"</sheetData>", xml + b"</sheetData>"),
    )


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: ods([cell("x")], repeated=10**9), "over 200,000 rows"),
        (lambda: ods([cell("x", number_columns_repeated=10**9)]), "over 16,384 columns"),
        (lambda: in_sheet(b'<row><c r="XFD2"><v>1</v></c></row>' * 200), "over 2,000,000 cells"),
        (lambda: with_part(in_sheet(b'<row><c t="s"><v>0</v></c></row>' * 50), "xl/sharedStrings.xml",
                           lambda xml: xml.replace(b"Delivery", b"x" * 10**6)), "over 40,000,000 characters"),
        (lambda: in_sheet(b"<row>" + b" " * 5_000_000 + b"</row>"), "takes over 4 MB"),
        (lambda: in_sheet(b"<!--" + b" " * 5_000_000 + b"-->"), "takes over 4 MB"),
        (lambda: in_sheet(b"<a>" * 200), "nested"),
        (lambda: in_sheet(b"".join(b"<a%d/>" % n for n in range(11_000))), "different names"),
        (lambda: with_part(xlsx([]), "xl/workbook.xml", lambda _: b"<!DOCTYPE a><a/>"), "DTD"),
        (lambda: zipped({str(n): "" for n in range(10_001)}), "over 10,000 files"),
        (lambda: b"Delivery,Tag\n" + b"D,A\n" * 1_200_000, "over 1,100,000 lines"),
        (lambda: b"Delivery,Tag\n" + b"a," * 600, "over 500 columns"),
        (lambda: b"Delivery,Tag\n" + b"," * 1_100_000, "a row has over"),
    ],
)  # fmt: skip
def test_what_would_take_too_much_is_refused(make, cause):
    with pytest.raises(EndgrainError, match=cause):
        declared(make())


@pytest.mark.parametrize(
    ("module", "limit", "cause"),
    [
        (grids, "MOST_ROWS", "over 2 rows"),
        (grids, "MOST_WITH_BLANKS", "over 2 cells, with the blank ones"),
        (markup, "MOST_BYTES", "unpacks to over"),
        (markup, "MOST_ELEMENTS", "over 2 XML elements"),
        (notes, "MOST_DECLARED", "line 5: D has over 2 logs"),
    ],
)
def test_reading_stops_at_a_limit(monkeypatch, module, limit, cause):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(EndgrainError, match=cause):
        declared(xlsx([HEADER, ["D", "A"], ["D", "A"], ["D", "B"], ["D", "C"], ["D", "E", "not a length"]]))


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(
    "rows", ['D-1,T1,"big\nD-1,T2,\n', 'D-1,T1,"\nD-1,T2,"\n', 'D-1,T1,",430\r\nD-1,T2,",440\r\nD-1,T3']
)
def test_a_stray_quotation_mark_swallows_no_row(rows, separator):
    def note(body):
        return f"Delivery,Tag,Comment,Length (cm)\n{body}".replace(",", separator).encode()

    with pytest.raises(EndgrainError, match=r"from line 2 to line 3\. Is a quotation mark left open"):
        declared(note(rows))
    assert declared(note('D-1,T1,"big,\nbent" ,430\nD-1,T2,"\n12"" wide"')) == [("T1", 430), ("T2", None)]


def test_separators_at_the_ends_of_rows_are_free():
    assert declared(b"".join(row + b"," * 16_000 + b"\r\n" for row in (b"Delivery,Tag", b"D,A"))) == [
        ("A", None)
    ]


@pytest.mark.parametrize("save", [xlsx, xls])
@pytest.mark.parametrize(
    ("value", "written", "shown"),
    [
        (12.1, "0.00", "12.10"),
        (1.02, "000.000", "001.020"),
        (123, "000,000", "000123"),
        (12.5, '"K-"General', "K-12.5"),
        (12.5, "General", "12.5"),
        (0.7, "0%", "70%"),
        (7350012345678, "0.00E+00", "7350012345678"),
    ],
)
def test_decimals_and_percentages_are_shown_in_names_too(save, value, written, shown):
    assert declared(save([HEADER, ["D", value, 430.004]], written)) == [(shown, 430.004)]


@pytest.mark.parametrize(
    ("value", "shown", "tag"),
    [
        (123, "K-2027-0123", "K-2027-0123"),
        (12.1, "12,10", "12.10"),
        (7350012345678, "7,35E+12", "7350012345678"),
    ],
)
def test_an_open_documents_tag_may_show_other_digits_than_its_number(value, shown, tag):
    assert declared(ods([cell("D"), cell(shown, kind="float", value=value)])) == [(tag, None)]


def test_a_claim_that_became_a_percentage_is_read_as_it_was_typed():
    header = ["Delivery", "Tag", "FSC claim", "PEFC claim"]
    typed = read_deliveries(f"{','.join(header)}\nD,A,100%,70%".encode(), "note")
    row = [cell("D"), cell("A"), *(cell(f"{n}%", kind="percentage", value=n / 100) for n in (100, 70))]
    for data in (xlsx([header, ["D", "A", 1, 0.7]], 9), ods(row, header=header)):
        assert read_deliveries(data, "note") == typed


def test_a_merged_cell_is_shown_as_a_name_and_exact_as_a_factor():
    first = [cell("007", kind="float", value=7, number_rows_spanned=2), cell("A"), cell("1")]
    first.append(cell("63%", kind="percentage", value=0.625, number_rows_spanned=2))
    data = ods(first, [cell(""), cell("B"), cell("1")], header=["Delivery", "Tag", "Volume (m3t)", "Factor"])
    [delivery] = read_deliveries(data, "note")
    assert (delivery.name, [line.volume_m3 for line in delivery.declared]) == ("007", [0.625, 0.625])
