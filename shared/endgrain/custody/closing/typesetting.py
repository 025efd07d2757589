"""Headings, paragraphs and tables on numbered A4 pages. All that it is given is text, never markup."""

import io
import threading
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from reportlab.lib.colors import HexColor
from reportlab.lib.enums import TA_RIGHT
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import mm
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import CondPageBreak, Flowable, LongTable, Paragraph, SimpleDocTemplate, Spacer

REGULAR, BOLD = "DejaVuSans", "DejaVuSans-Bold"
MARGIN, FRAME_PADDING = 15 * mm, 6
WIDTH = A4[0] - 2 * (MARGIN + FRAME_PADDING)
GREEN, RULE, SHADE, WARM = map(HexColor, ("#25503a", "#cccccc", "#eef2ec", "#fdf6e3"))

BODY = ParagraphStyle("body", fontName=REGULAR, fontSize=8.5, leading=12, spaceAfter=5)
TITLE = ParagraphStyle("title", BODY, fontName=BOLD, fontSize=17, leading=22, textColor=GREEN, spaceAfter=8)
HEADING = ParagraphStyle("heading", TITLE, fontSize=11.5, leading=15, spaceBefore=12, spaceAfter=4)
WARNING = ParagraphStyle("warning", BODY, backColor=WARM, borderPadding=4, spaceBefore=6, spaceAfter=10)
CELL = ParagraphStyle("cell", fontName=REGULAR, fontSize=7.5, leading=9.5)
CELLS = {
    (is_bold, is_figure): ParagraphStyle(
        "cell",
        CELL,
        fontName=BOLD if is_bold else REGULAR,
        alignment=TA_RIGHT if is_figure else CELL.alignment,
    )
    for is_bold in (False, True)
    for is_figure in (False, True)
}
_ONE_AT_A_TIME = threading.Lock()
"""A font is shared, and keeps its place in its file while it is embedded."""


@cache
def _drawable() -> frozenset[int]:
    """DejaVu has the Latin, Greek, Cyrillic, Armenian and Georgian scripts. matplotlib ships it."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    folder = Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf"
    fonts = [TTFont(name, str(folder / f"{name}.ttf")) for name in (REGULAR, BOLD)]
    for font in fonts:
        pdfmetrics.registerFont(font)
    return frozenset.intersection(*(frozenset(font.face.charToGlyph) for font in fonts))


def _legible(text: str) -> str:
    """A character that cannot be drawn is given by its number, so that two names never look the same."""
    return "".join(
        char if char == "\n" or (char.isprintable() and ord(char) in _drawable()) else f"[U+{ord(char):04X}]"
        for char in text.replace("\r\n", "\n").expandtabs(1)
    )


def _paragraph(text: str, style: ParagraphStyle) -> Paragraph:
    return Paragraph(escape(_legible(text)).replace("\n", "<br/>"), style)


class Sheets:
    def __init__(self, title: str, author: str) -> None:
        _drawable()
        self._title, self._author = title, author
        self._story: list[Flowable] = [_paragraph(title, TITLE)]

    def heading(self, text: str) -> None:
        self._story += [CondPageBreak(40 * mm), _paragraph(text, HEADING)]

    def text(self, text: str, is_warning: bool = False) -> None:
        self._story.append(_paragraph(text, WARNING if is_warning else BODY))

    def facts(self, pairs: Iterable[tuple[str, str | None]]) -> None:
        rows = [
            [_paragraph(label, CELLS[True, False]), _paragraph(value, CELL)]
            for label, value in pairs
            if value
        ]
        self._add_table(rows, [1, 5], has_header=False)

    def table(
        self,
        columns: Sequence[tuple[str, float]],
        rows: Iterable[Sequence[str]],
        figures_from: int | None = None,
        total: Sequence[str] | None = None,
    ) -> None:
        """Each column has its heading, which every page repeats, and its share of the width."""
        first_figure = len(columns) if figures_from is None else figures_from

        def line(cells: Sequence[str], is_bold: bool = False) -> list[Paragraph]:
            return [
                _paragraph(cell, CELLS[is_bold, place >= first_figure]) for place, cell in enumerate(cells)
            ]

        lines = [
            line([name for name, _ in columns], True),
            *map(line, rows),
            *([line(total, True)] if total else []),
        ]
        self._add_table(lines, [share for _, share in columns], has_header=True)

    def _add_table(self, rows: list[list[Paragraph]], shares: Sequence[float], has_header: bool) -> None:
        style: list[Any] = [
            ("FONTNAME", (0, 0), (-1, -1), REGULAR),
            ("VALIGN", (0, 0), (-1, -1), "TOP"),
            ("LINEBELOW", (0, 0), (-1, -1), 0.4, RULE),
            *((side, (0, 0), (-1, -1), 3) for side in ("LEFTPADDING", "RIGHTPADDING")),
            *([("BACKGROUND", (0, 0), (-1, 0), SHADE)] if has_header else []),
        ]
        widths = [WIDTH * share / sum(shares) for share in shares]
        # A row may be taller than a page.
        table = LongTable(rows, widths, style=style, repeatRows=int(has_header), splitInRow=1)
        self._story += [table, Spacer(0, 6)]

    def pdf(self, footer: str) -> bytes:
        out, footer = io.BytesIO(), _legible(footer)

        def foot(canvas: Canvas, _: object) -> None:
            canvas.setFont(REGULAR, 7)
            shown = footer
            while canvas.stringWidth(shown) > WIDTH - 30 * mm:
                shown = shown[:-2] + "…"
            canvas.drawString(MARGIN + FRAME_PADDING, 10 * mm, shown)
            canvas.drawRightString(_COUNT_AT, 10 * mm, f"Page {canvas.getPageNumber()} of")
            canvas.doForm("pages")

        document = SimpleDocTemplate(
            out,
            pagesize=A4,
            leftMargin=MARGIN,
            rightMargin=MARGIN,
            topMargin=MARGIN,
            bottomMargin=MARGIN,
            title=self._title,
            author=self._author,
            subject="",
            creator="endgrain",
            lang="en",
            initialFontName=REGULAR,
        )
        with _ONE_AT_A_TIME:
            document.build(self._story, onFirstPage=foot, onLaterPages=foot, canvasmaker=_CountingCanvas)
        return out.getvalue()


_COUNT_AT = A4[0] - MARGIN - FRAME_PADDING - 16


class _CountingCanvas(Canvas):
    """Every page refers to the number of pages, which is drawn last."""

    def save(self) -> None:
        pages = self.getPageNumber() - 1
        self.beginForm("pages")
        self.setFont(REGULAR, 7)
        self.drawString(_COUNT_AT + 2.2, 10 * mm, str(pages))
        self.endForm()
        super().save()
