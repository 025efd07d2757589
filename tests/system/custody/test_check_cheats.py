"""What a supplier may try once its wood has been received, or once a stump has spoken against it."""

import pytest

from trade import NORTH, SOUTH, answer


def stumps_elsewhere(trade):
    return sum(
        each["results"]["elsewhere"] for each in answer(trade.mill.get("/api/spot-checks"))["suppliers"]
    )


def test_late_lots_do_not_turn_a_failed_stump_check_into_proven(trade):
    trade.site(trade.north, "Ridge", NORTH), trade.site(trade.north, "Vale", SOUTH)
    trade.declare(trade.north, "D-1", site="Vale")
    came = trade.send(trade.mill, "sawmill", "a", delivery="D-1")
    trade.send(trade.mill, "stump", "~a", NORTH)
    assert trade.verdict(came) == ("claimed", "stump_elsewhere")
    trade.north.patch("/api/delivery", json={"name": "D-1", "lots": [{"site": "Ridge", "volume_m3": 1}]})
    assert trade.verdict(came) == ("claimed", "stump_elsewhere")


def test_a_plot_that_nobody_approved_does_not_clear_a_failed_stump_check(trade):
    trade.site(trade.south, "Vale", SOUTH)
    trade.declare(trade.north, "D-1", site="Ridge")
    came = trade.send(trade.mill, "sawmill", "a", delivery="D-1")
    trade.send(trade.mill, "stump", "~a", SOUTH)
    assert trade.verdict(came) == ("claimed", "stump_elsewhere")
    trade.site(trade.north, "Ridge", SOUTH, approved=False)
    assert trade.verdict(came) == ("claimed", "stump_elsewhere")


def test_a_late_forest_photo_does_not_take_a_failed_check_off_the_suppliers_record(trade):
    trade.site(trade.north, "Ridge", NORTH), trade.site(trade.north, "Vale", SOUTH)
    trade.send(trade.north, "forest", "a", SOUTH, site="Vale")
    trade.send(trade.mill, "sawmill", "a", delivery="D-1")
    trade.send(trade.mill, "stump", "~a", NORTH)
    assert stumps_elsewhere(trade) == 1
    trade.send(trade.north, "forest", "a", NORTH, site="Ridge")
    assert stumps_elsewhere(trade) == 1


def test_a_stump_in_an_approved_plot_is_not_given_to_a_rivals_unapproved_copy(trade):
    trade.site(trade.south, "Vale", SOUTH)
    trade.site(trade.north, "Copy", SOUTH, approved=False)
    trade.declare(trade.south, "D-1")
    came = trade.send(trade.mill, "sawmill", "a", delivery="D-1")
    trade.send(trade.mill, "stump", "~a", SOUTH, site="Nordskog/Copy")
    assert trade.face(came)["sites"] == ["Sydvirke/Vale"]


def test_a_proposal_shows_a_change_that_comes_after_many_harmless_ones(trade):
    def declare(length, last):
        lines = [{"tag": str(tag), "length_cm": length, "species": "spruce"} for tag in range(10, 20)]
        lines[-1]["species"] = last
        answer(trade.north.patch("/api/delivery", json={"name": "D-1", "declared": lines}))

    declare(430, "spruce")
    trade.send(trade.mill, "sawmill", "a", delivery="D-1")
    declare(431, "oak")
    assert "oak" in trade.mill.get("/proposals").text


@pytest.mark.parametrize(("sender", "shown"), [("mill", "a"), ("yard", "~a")])
def test_a_stump_that_is_no_mirror_image_or_an_outsiders_is_no_failed_check(trade, sender, shown):
    trade.site(trade.north, "Ridge", NORTH)
    trade.send(trade.north, "forest", "a", NORTH, site="Ridge")
    trade.send(getattr(trade, sender), "stump", shown, SOUTH)
    assert stumps_elsewhere(trade) == 0
