"""A real browser for tests of pages, and axe-core's check of a page."""

import shutil
import socket
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

AXE = Path(__file__).parent / "axe-core" / "axe.min.js"
"""Version 4.14.1, unchanged from the npm package."""


@contextmanager
def browsing(base: str, profile: Path | str = "", others=(), **options):
    """A browser's context that may ask no other address than `base` and `others`. No script may fail.

    A `profile` folder keeps its cookies and storage for the next start.
    """
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")

    def is_allowed(url):
        return any(each in url[: len(each) + 5] for each in (base, *others))

    faults = []
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        context = playwright.chromium.launch_persistent_context(
            profile, executable_path=shutil.which("chromium"), base_url=base, **options
        )
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
        context.on("request", lambda asked: is_allowed(asked.url) or faults.append(asked.url))
        yield context
        context.close()
    assert faults == []


@contextmanager
def serving(make_app):
    """Gives the address of a server in this process. `make_app` is told it too."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        base = f"http://127.0.0.1:{listener.getsockname()[1]}"
        # Playwright does not try again if an idle connection closes just as it is reused.
        server = uvicorn.Server(uvicorn.Config(make_app(base), log_config=None, timeout_keep_alive=600))
        (thread := threading.Thread(target=server.run, args=([listener],), daemon=True)).start()
        try:
            yield base
        finally:
            server.should_exit = True
            thread.join()


def assert_accessible(page) -> None:
    """By all of axe-core's default rules: WCAG 2 A and AA, and its best practices."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text())
    violations = page.evaluate("axe.run({resultTypes: ['violations']}).then(found => found.violations)")
    problems = [
        f"{rule['id']}: {node['html'][:150]}: {node['failureSummary']}"
        for rule in violations
        for node in rule["nodes"]
    ]
    assert not problems, "\n".join([page.url, *problems])
