import json
from datetime import datetime

import pytest
from sqlalchemy import update

from endgrain.custody.common.problems import Conflict
from endgrain.db.tables import photos


def plot(latitude):
    ring = [[15, latitude], [15.01, latitude], [15.01, latitude + 0.005], [15, latitude + 0.005]]
    return json.dumps({"type": "Polygon", "coordinates": [ring]})


def test_a_late_forest_photo_clears_no_origin(desk):
    mill = desk.see("sawmill", delivery="D")
    assert (desk.flags(mill), desk.found(flag="no_origin")) == ({"no_origin"}, [desk.log(mill)])
    desk.see("forest", like=[mill], site="A")
    assert (desk.flags(mill), desk.found(flagged=True), desk.found(site="A")) == (set(), [], [desk.log(mill)])


def test_an_end_that_two_sites_claim_is_flagged_wherever_it_shows_and_is_not_linked(desk):
    first = desk.see("forest", site="A")
    second = desk.see("forest", site="B")
    mill = desk.see("sawmill", like=[first, second], delivery="D")
    assert (desk.verdict(mill), desk.flags(mill)) == ("review", {"two_sites"})
    desk.rule("reject", mill, log=desk.log(second))
    assert (desk.log(mill), desk.found(flagged=True)) == (desk.log(first), [])

    rival = desk.see("forest", like=[second], site="C")
    assert desk.log(rival) != desk.log(second)
    assert desk.flags(rival) == desk.flags(second) == {"two_sites"}
    desk.rule("dismiss", second, flag="two_sites")
    assert desk.flags(second) == set()
    desk.see("forest", like=[second], site="D")
    assert desk.flags(second) == {"two_sites"}, "a further rival raises it anew"


def test_a_dismissed_flag_stays_dismissed_until_there_is_a_new_cause(desk):
    forest = desk.see("forest", site="A", delivery="loaded")
    mill = desk.see("sawmill", like=[forest], delivery="D1")
    burst = desk.see("sawmill", like=[forest, mill], delivery="D1")
    assert desk.flags(mill) == set()
    again = desk.see("sawmill", like=[forest, mill, burst], delivery="D2")
    assert desk.flags(mill) == {"two_deliveries"}
    with pytest.raises(Conflict, match="no open flag"):
        desk.rule("dismiss", again, flag="no_origin")
    dismissal = desk.rule("dismiss", again, flag="two_deliveries")
    assert desk.found(flagged=True) == []
    desk.undo(dismissal)
    assert desk.flags(mill) == {"two_deliveries"}
    desk.rule("dismiss", again, flag="two_deliveries")
    desk.see("sawmill", like=[forest, mill, burst, again], delivery="D3")
    assert desk.flags(mill) == {"two_deliveries"}


def test_a_plot_that_comes_late_raises_the_flag_and_a_corrected_one_clears_it(desk):
    inside = desk.see("forest", site="A", latitude=60.002, longitude=15.005)
    roadside = desk.see("forest", site="A", latitude=60.0057, longitude=15.005)
    far = desk.see("forest", site="A", latitude=60.02, longitude=15.005)
    unplaced = desk.see("forest", site="A")
    assert desk.found(flagged=True) == []
    desk.load("sites", plot(60), "plot.geojson", site="A")
    assert [desk.flags(face) for face in (inside, roadside, far, unplaced)] == [
        set(),
        set(),
        {"outside_plot"},
        set(),
    ]
    assert "1.7 km" in desk.story(far).flags[0].detail
    desk.load("sites", plot(60.018), "plot.geojson", site="A")
    assert set(desk.found(flag="outside_plot")) == {desk.log(inside), desk.log(roadside)}


def test_stages_are_out_of_order_only_beyond_what_clocks_and_late_uploads_explain(desk):
    def flagged(forest_time, mill_time):
        mill = desk.see("sawmill", **mill_time)
        return desk.flags(desk.see("forest", like=[mill], site="A", **forest_time)) == {"out_of_order"}

    assert flagged({"day": 3}, {"day": 0})
    assert not flagged({"day": 1}, {"day": 0})
    assert not flagged({}, {"day": 0}), "a forest photo's receipt says nothing of when it was taken"
    undated = desk.see("sawmill")
    with desk.database.transaction() as connection:
        connection.execute(
            update(photos).where(photos.c.captured_at.is_(None)).values(received_at="2026-03-01")
        )
    late = desk.see("forest", like=[undated], site="A", day=3)
    assert desk.flags(late) == {"out_of_order"}, "a mill's photo was taken before it was received"
    assert not flagged({"taken_at": datetime(1, 1, 1)}, {"day": 0})
    unzoned = {"taken_at": datetime(2026, 3, 2, 20)}
    assert not flagged(unzoned, {"day": 0})
    desk.load("sites", "site,time zone\nA,America/Vancouver")
    assert len(desk.found(flag="out_of_order")) == 3


def test_a_forest_photo_sent_as_the_mills_is_flagged_and_proves_no_delivery(desk):
    data = desk.picture()
    forest = desk.see("forest", data=data, site="A", tag="T1", delivery="D")
    same_file = desk.see("sawmill", data=data, delivery="D")
    other = desk.see("forest", site="A", tag="T2", delivery="D")
    resaved = desk.see("sawmill", like=[other], copy=1, delivery="D")
    assert desk.flags(same_file) == desk.flags(resaved) == {"reused_photo"}
    assert desk.flags(forest) == set()
    assert desk.reconciled("D").counts["matched"] == 0

    still = desk.see("sawmill", like=[desk.see("forest")])
    assert desk.flags(desk.see("sawmill", like=[still], copy=1)) == set(), "a burst does not move either"


def test_a_child_or_other_end_inherits_an_origin_by_record_and_never_by_a_tag_at_the_mill(desk):
    child, grandchild, other_end = (desk.see("sawmill", tag=tag) for tag in ("P-1", "P-1-1", "P"))
    desk.load("logs", "tag,parent\nP-1,P\nP-1-1,P-1")
    forest = desk.see("forest", site="A", tag="P")
    assert len(desk.found(flag="no_origin")) == 3
    ends = [("P", other_end), ("P-1", child), ("P-1-1", grandchild)]
    desk.load("logs", "tag,end\n" + "".join(f"{tag},{desk.log(face)}\n" for tag, face in ends))
    assert desk.found(flagged=True) == []
    assert (desk.story(grandchild).sites, desk.story(grandchild).inherited) == (["A"], True)
    [whole] = desk.story(forest).tagged
    assert ({card.log for card in whole.ends}, whole.children) == (
        {desk.log(forest), desk.log(other_end)},
        ["P-1"],
    )

    desk.load("logs", "tag,parent\nP-1,Q")
    assert set(desk.found(flag="no_origin")) == {desk.log(child), desk.log(grandchild)}
    desk.see("forest", site="B", tag="Q")
    assert (desk.found(flagged=True), desk.story(grandchild).sites) == ([], ["B"])
    with pytest.raises(Conflict, match="cut from itself"):
        desk.load("logs", "tag,parent\nQ,P-1-1")


@pytest.mark.parametrize(("stage", "year"), [("sawmill", 1970), ("forest", 2146)])
def test_a_clock_that_cannot_be_right_is_shown_as_doubtful_and_charges_no_one(desk, stage, year):
    times = {"forest": {"day": 0}, "sawmill": {"day": 3}, stage: {"taken_at": datetime(year, 3, 20, 9)}}
    face = desk.see("sawmill", like=[desk.see("forest", **times["forest"])], **times["sawmill"])
    [shown] = [each for each in desk.story(face).sightings if each["stage"] == stage]
    assert (desk.flags(face), shown["captured_at"], shown["doubtful_time"]) == (
        set(),
        None,
        f"{year}-03-20T09:00:00",
    )
