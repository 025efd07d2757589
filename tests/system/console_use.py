"""Using the console in a browser, as a person does."""

from contextlib import contextmanager

from playwright.sync_api import expect

from browsing import browsing, serving
from endgrain.console.service import create_app


@contextmanager
def console_page(backend):
    with serving(lambda _: create_app(backend)) as base, browsing(base) as browser:
        browser.pages[0].on("dialog", lambda dialog: dialog.accept())
        yield browser.pages[0]


def secret_of(client):
    return client.headers["Authorization"].split()[1]


def visit(page, client, path):
    page.request.post("/sign-in", form={"token": secret_of(client)}, max_redirects=0)
    page.goto(path)


def send(page, opened_by, button, **typed):
    """By keyboard. Gives the form."""
    page.wait_for_load_state()  # or the form could be sent before its script has taken it over
    if opened_by:
        page.get_by_text(opened_by, exact=True).press("Enter")
    form = page.locator("form").filter(has=page.get_by_role("button", name=button, exact=True))
    for label, text in typed.items():
        form.get_by_label(label.replace("_", " ")).fill(text)
    form.get_by_role("button", name=button, exact=True).press("Enter")
    return form


def told(page, text):
    expect(page.locator("[data-notice]")).to_contain_text(text)
