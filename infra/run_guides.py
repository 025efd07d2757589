"""Runs the guides in docs/guides as a reader would, and takes their pictures again.

    .venv/bin/python infra/run_guides.py [mill] [line] [supplier] [audit]

Each guide's `sh` blocks run in order, in an empty home folder. A picture is taken in Chromium where the guide
shows it, and only once the page says what the guide claims. A PDF is drawn by Poppler's `pdftoppm`.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Browser, Page, expect, sync_playwright
from pypdf import PdfReader

from endgrain.running.settings import ENV_PREFIX, load_settings

ROOT = Path(__file__).parents[1]
GUIDES = ROOT / "docs" / "guides"
STEP = re.compile(r"^```sh\n(?P<commands>.*?)^```$|^!\[[^]]*]\((?P<picture>[^)]+)\)$", re.M | re.S)
WIDTH, JPEG_QUALITY = 1320, 70
PATIENCE_MS = 60_000
LOAD_IMAGES = "Promise.all([...document.images].map(each => (each.loading = 'eager', each.decode())))"


class Terminal:
    """Keeps its variables and its folder from one block to the next."""

    def __init__(self, home: Path) -> None:
        self.variables = {name: text for name, text in os.environ.items() if not name.startswith(ENV_PREFIX)}
        self.variables |= {"HOME": str(home), "PWD": str(ROOT), "COLUMNS": "120"}
        self.variables[f"{ENV_PREFIX}DOWNLOADS"] = str(load_settings().downloads)

    @property
    def folder(self) -> Path:
        return Path(self.variables["PWD"])

    def run(self, commands: str) -> None:
        print(commands, flush=True)
        with tempfile.NamedTemporaryFile("r") as saved:
            script = f'trap "env -0 > {saved.name}" EXIT\n{commands}'
            shell = ["bash", "-o", "allexport", "-o", "errexit", "-o", "pipefail"]
            ended = subprocess.run(
                [*shell, "-c", script], cwd=self.folder, env=self.variables, stdin=subprocess.DEVNULL
            )
            self.variables = dict(each.split("=", 1) for each in saved.read().split("\0") if each)
        ended.check_returncode()

    def sign_in(self, page: Page) -> None:
        """With the guide's token, or else with the link that `endgrain console` prints."""
        if token := self.variables.get("TOKEN"):
            page.goto(f"http://127.0.0.1:{self.variables['ENDGRAIN_API_PORT']}")
            page.get_by_label("Your token").fill(token)
            page.get_by_role("button", name="Sign in").click()
        else:
            self.run("LINK=$(endgrain console)")
            page.goto(self.variables["LINK"])
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def follow(page: Page, *links: str) -> None:
    for link in links:
        page.get_by_role("link", name=re.compile(rf"^{link}\b")).first.click()
        page.wait_for_load_state()


def says(page: Page, *texts: str) -> None:
    for text in texts:
        expect(page.locator("body")).to_contain_text(re.compile(text, re.I))


def mill_truck(page: Page, _: Path) -> int:
    follow(page, "Deliveries", "D-1044")
    says(page, r"2\d of 28 traced", "North ridge", "Has logs in doubt")
    return 860


def mill_log(page: Page, _: Path) -> int:
    follow(page, "Logs")
    page.get_by_role("row").filter(has_text=re.compile("proven", re.I)).get_by_role("link").first.click()
    says(page, "seen it in its plot", "same cut")
    return 660


def mill_line(page: Page, _: Path) -> int:
    follow(page, "Line display")
    says(page, r"(?:Origin proven[\s\S]*?D-1041[\s\S]*){4}")
    return 575


def line_cameras(page: Page, _: Path) -> int:
    follow(page, "Cameras")
    says(page, "infeed", "scanner", "working")
    return 960


def supplier_site(page: Page, _: Path) -> int:
    follow(page, "Upload and results")
    says(page, r"(?:recorded at North ridge[\s\S]*){4}")
    follow(page, "Sites", "North ridge")
    expect(page.locator(".leaflet-overlay-pane path").first).to_be_attached()
    return 870


def supplier_note(page: Page, folder: Path) -> int:
    follow(page, "Import")
    page.get_by_label("File", exact=True).first.set_input_files(folder / "note.csv")
    page.get_by_role("button", name="Preview deliveries").click()
    says(page, "Nothing has been changed yet")
    return 710


def supplier_delivery(page: Page, _: Path) -> int:
    follow(page, "Deliveries", "D-1041")
    expect(page.locator("td .pill", has_text="origin attested")).to_have_count(4)
    return 820


def audit_flags(page: Page, _: Path) -> int:
    follow(page, "Flags")
    says(page, "is claimed by", "was received in", "is the same picture")
    return 850


def audit_delivery(page: Page, _: Path) -> int:
    follow(page, "Deliveries", "D-1042")
    says(page, "Has logs in doubt")
    for state in ("missing", "extra", "from another site"):
        expect(page.locator("td .pill", has_text=state)).to_have_count(1)
    return 1190


def audit_search(page: Page, folder: Path) -> int:
    follow(page, "Search by photo")
    page.locator("input[type=file]").set_input_files(folder / "demo/photos/sawmill/D-1041/NR-102.jpg")
    page.get_by_role("button", name="Search").click()
    says(page, "from North ridge")
    return 980


def audit_report(page: Page, folder: Path) -> int:
    page.goto((folder / "D-1041" / "report.html").as_uri())
    says(page, "proven")
    return 900


def audit_month(page: Page, _: Path) -> int:
    follow(page, "Signed statements")
    page.locator("td.name a").first.click()
    says(page, "version 2", "As Manager signed it", "figures agree", "attested")
    return 725


def audit_statement(page: Page, folder: Path) -> int:
    pdf, picture = folder / "month" / "statement.pdf", folder / "first-page.png"
    text = " ".join(PdfReader(pdf).pages[0].extract_text().lower().split())
    if lacking := [each for each in ("manager", "version 2", "proven", "attested") if each not in text]:
        raise AssertionError(f"The statement's first page lacks {lacking}.")
    size = ["-scale-to-x", str(WIDTH), "-scale-to-y", "-1"]
    subprocess.run(["pdftoppm", "-png", "-singlefile", *size, pdf, picture.with_suffix("")], check=True)
    page.goto(pdf.parent.as_uri())
    page.set_content(f'<body style="margin: 0"><img src="{picture.as_uri()}">')
    return 1140


PICTURES: dict[str, Callable[[Page, Path], int]] = {
    f"{scene.__name__.replace('_', '-')}.jpg": scene
    for scene in (
        *(mill_truck, mill_log, mill_line, line_cameras),
        *(supplier_site, supplier_note, supplier_delivery),
        *(audit_flags, audit_delivery, audit_search, audit_month, audit_report, audit_statement),
    )
}
"""Each opens its page as the guide says, and returns the picture's height."""


def run_guide(guide: Path, browser: Browser, terminal: Terminal) -> None:
    page = browser.new_page(viewport={"width": WIDTH, "height": 800})
    page.set_default_timeout(PATIENCE_MS)
    for step in STEP.finditer(guide.read_text()):
        if step["commands"]:
            terminal.run(step["commands"])
            continue
        if page.url == "about:blank":
            terminal.sign_in(page)
        height = PICTURES[step["picture"]](page, terminal.folder)
        page.set_viewport_size({"width": WIDTH, "height": height})
        page.evaluate(LOAD_IMAGES)
        page.screenshot(path=GUIDES / step["picture"], quality=JPEG_QUALITY)
    page.close()


def main(names: list[str]) -> None:
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for guide in [GUIDES / f"{name}.md" for name in names] or sorted(GUIDES.glob("*.md")):
            with tempfile.TemporaryDirectory() as home:
                terminal = Terminal(Path(home))
                try:
                    run_guide(guide, browser, terminal)
                finally:
                    if f"{ENV_PREFIX}HOME" in terminal.variables:
                        terminal.run("endgrain down")
            print(f"{guide.name} ran as written.")


if __name__ == "__main__":
    main(sys.argv[1:])
