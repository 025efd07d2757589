import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from browsing import assert_accessible, browsing, serving
from endgrain.console.corners import corners_of, plot_from
from endgrain.console.service import create_app
from endgrain.custody.common.plots import clean_plot
from endgrain.servers.backend import Backend

MARKUP = "<img id=injected src=x>"


@given(st.lists(st.tuples(*[st.integers(0, 6)] * 3), min_size=1, max_size=4))
def test_a_plot_with_parts_and_holes_comes_back_from_its_corners(squares):
    land = shapely.Polygon()
    for x, y, side in squares:
        land ^= shapely.box(x, y, x + side + 0.5, y + side + 0.5)
    if not land.is_empty:
        plot = clean_plot(shapely.geometry.mapping(land))
        again = shapely.geometry.shape(plot_from(corners_of(plot)))
        assert (again ^ shapely.geometry.shape(plot)).area < 1e-9


@pytest.mark.parametrize(
    "line", ["60.5, -15.25", "60,5 -15,25", "60.5,-15.25", " 60,5;-15,25\r\n", "60.5\t-15.25"]
)
def test_a_position_is_read_as_people_write_it(line):
    assert plot_from(line) == {"type": "Point", "coordinates": [-15.25, 60.5]}


@pytest.mark.parametrize(
    "text", ["", "60,5", "95, 15", "nan, 1", "60, 15\n61, 15", "0 0\n1 1\n0 1\n1 0", "0 0\n1 1\n2 2"]
)
def test_what_is_no_plot_is_refused(text):
    with pytest.raises(ValueError, match=r"not a latitude|three corners|crosses itself"):
        plot_from(text)


@pytest.fixture
def page(desk, request):
    """A manager's page, on a console whose tile server has no tiles."""

    def with_tiles(base):
        tiles = {"tile_url": f"{base}/tiles/{{z}}/{{x}}/{{y}}.png", "tile_credit": MARKUP}
        backend = Backend(desk.backend.settings.model_copy(update=tiles))
        request.addfinalizer(backend.database.engine.dispose)
        return create_app(backend)

    with serving(with_tiles) as base, browsing(base) as browser:
        browser.request.post("/sign-in", form={"token": desk.token("manager").secret})
        yield browser.pages[0]


def test_a_plot_is_drawn_and_corrected_and_the_pages_show_it_with_their_photos(desk, client, page):
    near, far = (
        desk.see("forest", site=MARKUP, tag=MARKUP * (y > 61), latitude=y, longitude=15.005)
        for y in (60.002, 61.1)
    )
    desk.see("sawmill", [near], delivery="D-1")

    def saved():
        page.get_by_role("button", name="Save the plot").click()
        expect(page.get_by_text("The plot is saved")).to_be_visible()
        return shapely.geometry.shape(
            client("auditor").get("/api/site", params={"name": MARKUP}).json()["site"]["plot"]
        )

    page.goto(f"/site?name={MARKUP}")
    with page.expect_request("**/tiles/**"):
        page.get_by_role("link", name="Draw the plot").click()
    corners, drawable = page.get_by_label("Corners"), page.locator(".drawable")
    corners.fill("60, 15\n60.005, 15.01\n60, 15.01\n60.005, 15")
    page.get_by_role("button", name="Save the plot").click()
    expect(page.get_by_role("alert")).to_contain_text("crosses itself")
    expect(page.locator(".corner")).to_have_count(4)
    assert_accessible(page)
    corners.fill("60.002, 15.005")
    corners.fill("")
    middle = {name: drawable.bounding_box()[side] / 2 for name, side in (("x", "width"), ("y", "height"))}
    for right, down in ((-100, -100), (100, 100), (100, -100), (-100, 100)):  # in no order
        drawable.click(position={"x": middle["x"] + right, "y": middle["y"] + down})
    drawn = saved()
    assert (len(drawn.exterior.coords), drawn.contains(shapely.Point(15.005, 60.002))) == (5, True)
    assert (desk.flags(near), desk.flags(far)) == (set(), {"outside_plot"})

    page.locator(".dot.outside").hover()
    expect(page.get_by_role("tooltip")).to_have_text(f"{desk.log(far)} · {MARKUP} · Outside its plot")
    expect(page.locator(".leaflet-control-attribution")).to_have_text(MARKUP)
    page.get_by_role("button", name="Zoom to the plot").click()
    assert page.locator(".map path.leaflet-interactive").bounding_box()["width"] > 150
    page.get_by_role("link", name="Correct the plot").click()
    page.get_by_role("button", name="Corner 1").press("Delete")
    page.get_by_role("button", name="Corner 1").press("ArrowLeft")
    page.get_by_role("button", name="Corner 2").drag_to(drawable, target_position={"x": 200, "y": 30})
    corrected = saved()
    assert (len(corrected.exterior.coords), len({*corrected.exterior.coords} & {*drawn.exterior.coords})) == (
        4,
        1,
    )

    for path in ("/delivery?name=D-1", f"/logs/{desk.log(near)}"):
        page.goto(path)
        expect(page.locator(".map .dot")).to_have_count(1)
        expect(page.locator(".map path.leaflet-interactive")).to_have_count(1)
    page.locator(".map path.leaflet-interactive").dispatch_event("click")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
