"""Stumps and spot checks. `~a` is the mirror image of the end `a`."""

import itertools

import pytest

from trade import FAR, NORTH, SOUTH, answer


def checks(trade, who=None):
    found = answer((who or trade.mill).get("/api/spot-checks"))
    return {
        each["name"]: {result: count for result, count in each["results"].items() if count}
        for each in (*found["suppliers"], *found["sites"])
    }


def of_ridge(site="Nordskog/Ridge", **results):
    return {"Nordskog": results, site: results}


@pytest.mark.parametrize("has_forest_photo", [True, False])
def test_a_stump_proves_its_log_in_any_order_of_arrival(trade, has_forest_photo):
    trade.site(trade.north, "Ridge", NORTH)
    for number, order in enumerate(itertools.permutations(range(3))):
        log, load, sent = str(number), f"D-{number}", {}
        if has_forest_photo:
            trade.send(trade.north, "forest", log, NORTH, site="Ridge")
        for step in order:
            if step == 0:
                trade.declare(trade.north, load, site="Ridge")
            elif step == 1:
                sent["end"] = trade.send(trade.mill, "sawmill", log, delivery=load)
            else:
                sent["stump"] = trade.send(trade.mill, "stump", f"~{log}", NORTH, site="ridge" * (number % 2))
        assert trade.verdict(sent["end"]) == trade.verdict(sent["stump"]) == ("proven",)
        assert trade.face(sent["stump"])["note"] == "traced to Nordskog/Ridge"
        assert trade.lines(load, trade.north) == [("matched", "", "proven")]
        assert trade.north.get(f"/api/photos/{sent['stump']}").status_code == 404
    trade.send(trade.mill, "stump", "~not delivered", NORTH)
    assert checks(trade) == of_ridge(proved=6, unmatched=1)
    assert checks(trade, trade.north) == of_ridge("Ridge", proved=6)
    report = answer(trade.mill.get("/api/site?name=Ridge"))
    assert (report["logs"], report["spot_checks"]["stumps"], checks(trade, trade.south)) == (6, 7, {})
    assert answer(trade.mill.get("/api/totals"))["total"]["received"]["logs"] == 6
    assert answer(trade.mill.get("/api/search?flagged=true"))["items"] == []
    assert (
        trade.mill.get("/api/dossier?delivery=D-1").is_success
        and trade.mill.get("/api/exports/epcis").is_success
    )


@pytest.mark.parametrize("has_forest_photo", [True, False])
@pytest.mark.parametrize("stands", [SOUTH, FAR], ids=["in a rival's plot", "in no plot"])
def test_a_stump_in_another_plot_than_the_papers_say_raises_a_flag(trade, has_forest_photo, stands):
    trade.site(trade.north, "Ridge", NORTH), trade.site(trade.south, "Hush", SOUTH)
    trade.declare(trade.north, "D-1", site="Ridge")
    if has_forest_photo:
        trade.send(trade.north, "forest", "a", NORTH, site="Ridge")
    came = trade.send(trade.mill, "sawmill", "a", delivery="D-1")
    trade.send(trade.mill, "stump", "~a", stands)
    assert trade.verdict(came) == ("claimed", "stump_elsewhere")
    assert checks(trade) == of_ridge(elsewhere=1)
    assert "hush" not in trade.north.get("/api/delivery?name=D-1").text.lower()
    assert "ridge" not in trade.south.get("/api/search").text.lower()


def test_only_a_true_mirror_image_with_its_own_position_in_an_approved_plot_proves(trade):
    north, mill = trade.north, trade.mill
    trade.site(north, "Ridge", NORTH), trade.site(north, "Vale", SOUTH, approved=False)

    def grade(log, stump, place=NORTH, site="Ridge", confirm=False, **claims):
        trade.send(north, "forest", log, place, site=site)
        came = trade.send(mill, "sawmill", log)
        photo = trade.send(mill, "stump", stump, **claims)
        if confirm:
            assert trade.face(photo)["verdict"] == "review"
            ruling = {"action": "confirm", "face": trade.face(photo)["face"], "why": "it looks right"}
            answer(mill.post("/api/reviews", json=ruling))
        return trade.verdict(came)[0]

    assert grade("a", trade.picture("a", at=NORTH)) == "attested"
    assert grade("b", trade.picture("b", at=NORTH), confirm=True) == "recorded"
    assert grade("c", trade.picture("~c"), latitude=NORTH[0], longitude=NORTH[1]) == "attested"
    assert grade("d", trade.picture("~d", at=SOUTH), SOUTH, "Vale") == "claimed"

    picture = trade.picture("e")
    came = trade.send(mill, "sawmill", picture)
    flipped = trade.send(mill, "stump", trade.picture("~e", at=NORTH, copy_of=picture))
    assert (trade.verdict(came)[0], trade.verdict(flipped)) == ("none", ("none", "reused_photo"))


def test_a_sellers_picture_of_two_logs_does_not_carry_a_stumps_proof_to_the_other(trade):
    trade.site(trade.north, "Ridge", NORTH)
    forged = trade.face(trade.send(trade.north, "forest", "half of each", NORTH, site="Ridge"))["face"]
    for stage, picture in (
        ("sawmill", trade.picture("stolen")),
        ("stump", trade.picture("~legal", at=NORTH)),
    ):
        [sent] = answer(trade.post(trade.mill, stage, picture))
        trade.desk.read(sent["id"], [[(forged, "match", 0, stage == "stump")]])
    assert (trade.verdict(sent["id"]), checks(trade)["Nordskog"]) == (("attested",), {"inconclusive": 1})


def test_only_the_buyers_side_attests_a_stump(trade):
    north, yard = trade.north, trade.yard
    trade.site(north, "Ridge", NORTH), trade.site(yard, "Copse", SOUTH)
    for who in (
        north,
        trade.client("manager", organisation="Nordskog"),
        trade.client("supplier", organisation="Kajen"),
    ):
        assert trade.post(who, "stump", trade.picture("~a", at=NORTH)).status_code == 403
    felled = trade.send(north, "forest", "a", NORTH, site="Ridge", tag="1")
    assert trade.correct(north, felled, stage="stump").status_code == 403

    trade.declare(north, "D-1", "1", receiver="Kajen")
    at_yard = trade.send(yard, "yard", "a", delivery="D-1")
    trade.send(yard, "stump", "~a", NORTH, site="Nordskog/Ridge")
    assert trade.verdict(at_yard, yard) == ("proven",)
    trade.declare(yard, "K-1", "Nordskog/1")
    assert trade.verdict(trade.send(trade.mill, "sawmill", "a", delivery="K-1")) == ("attested",), (
        "it now sells"
    )

    for log, place, site in (("own", SOUTH, "Copse"), ("laundered", NORTH, "Nordskog/Ridge")):
        trade.send(yard, "stump", f"~{log}", place, site=site), trade.send(yard, "yard", log)
    trade.declare(yard, "K-2")
    grades = [
        trade.verdict(trade.send(trade.mill, "sawmill", log, delivery="K-2")) for log in ("own", "laundered")
    ]
    assert grades == [("attested",), ("claimed",)]

    trade.send(north, "forest", "b", NORTH, site="Ridge")
    came = trade.send(trade.mill, "sawmill", "b")
    trade.send(yard, "stump", "~b", FAR)
    assert trade.verdict(came) == ("attested",), "an outsider's stump is no charge of fraud"
