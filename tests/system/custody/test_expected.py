"""Which ends a delivery's papers lead a mill to expect."""

import pytest
from sqlalchemy import func, insert, null, select

from endgrain.db.tables import faces, photos, templates
from endgrain.matcher import expected
from endgrain.matcher.stored import Stored
from endgrain.matching.method import KeyRange
from trade import NORTH, SOUTH, answer


@pytest.fixture
def expects(trade, monkeypatch):
    """Gives the photos whose faces a photo expects, the likeliest first."""

    def ask(photo_id, most=10):
        monkeypatch.setattr(expected, "MOST_EXPECTED", most)
        with trade.desk.database.connect() as connection:
            rows = select(func.concat("test"), faces.c.id, faces.c.id, func.sha256(b""))
            connection.execute(
                insert(templates).from_select(["version", "position", "face_id", "data"], rows)
            )
            photo_at = dict(connection.execute(select(faces.c.id, faces.c.photo_id)).all())
            photo = connection.execute(
                select(photos, photos.c.id.label("photo_id"), null().label("searched_version")).filter_by(
                    id=photo_id
                )
            ).one()
            own = min(face for face, its_photo in photo_at.items() if its_photo == photo_id)
            found = expected.Expectations().of(Stored(connection, "test"), photo, KeyRange(-most, own))
        return [photo_at[each] for each in found.ends]

    trade.site(trade.north, "Ridge", NORTH)
    trade.site(trade.north, "Bog", SOUTH)
    trade.site(trade.south, "Ridge", SOUTH)
    return ask


def received(trade, log, delivery="Nordskog/101"):
    return trade.send(trade.mill, "sawmill", log, delivery=delivery)


def test_the_narrowest_lead_comes_first_and_another_suppliers_ends_never(trade, expects):
    trade.declare(trade.north, "101", "7", site="Ridge")
    sent = [
        {"delivery": "101"},
        {"tag": "7", "site": "Bog"},
        {"site": "Ridge"},
        {"site": "Ridge"},
        {"site": "Bog"},
    ]
    loaded, tagged, older, newer, other = (
        trade.send(trade.north, "forest", f"log {number}", **claims) for number, claims in enumerate(sent)
    )
    trade.send(trade.south, "forest", "a stranger", site="Ridge", tag="7", delivery="101")
    received(trade, "the log before")
    at_mill = received(trade, "this log")
    trade.send(trade.north, "forest", "a later one", site="Ridge")
    assert expects(at_mill) == [loaded, tagged, newer, older, other]
    assert expects(at_mill, most=3) == [loaded, tagged, newer]
    assert expects(trade.send(trade.mill, "sawmill", "no delivery")) == []


def test_a_forest_photo_that_comes_late_expects_the_ends_that_would_have_expected_it(trade, expects):
    trade.declare(trade.mill, "by tag", "7")
    answer(trade.mill.patch("/api/delivery", json={"name": "by lot", "lots": [{"site": "Home"}]}))
    trade.declare(trade.mill, "by site", site="Home")
    trade.declare(trade.north, "101")
    tag, lot, site, north = (
        received(trade, name, name) for name in ("by tag", "by lot", "by site", "Nordskog/101")
    )
    assert expects(trade.send(trade.mill, "forest", "own", site="Home", tag="7")) == [tag, site, lot]
    assert expects(trade.send(trade.mill, "forest", "own too", site="Away")) == []
    assert expects(trade.send(trade.north, "forest", "bought", site="Bog")) == [north]
    assert expects(trade.send(trade.south, "forest", "a stranger", site="Ridge", tag="7")) == []


def test_a_supplier_gets_only_so_many_later_tries_at_a_received_end(trade, expects):
    trade.declare(trade.north, "101", site="Ridge")
    at_mill = received(trade, "stolen")
    tries = [trade.send(trade.north, "forest", f"try {n}", site="Ridge", delivery="101") for n in range(5)]
    assert [expects(each, most=3) for each in tries] == [[at_mill]] * 3 + [[]] * 2
