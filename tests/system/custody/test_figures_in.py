"""How volumes, claims, EUDR numbers and the receiver's numbers are taken in and kept."""

import html
import re

from sqlalchemy import select, update

from endgrain.db.custody_tables import deliveries, tagged_logs
from endgrain.db.tables import photos
from endgrain.ingest.camera_file import Profile
from endgrain.ingest.cameras import register_cameras
from trade import answer

FIGURE = ("volume_m3", "bark", "under_bark_m3", "volume_basis", "measured_by")
REFERENCE = "26SEAB12CD34EF"
HARVEST = (
    "<HarvestedProduction><Machine><MachineKey>m</MachineKey><Stem><StemKey>1</StemKey><ObjectKey>2</ObjectKey>"
    '<SingleTreeProcessedStem><Log><LogKey>1</LogKey><LogVolume logVolumeCategory="m3sob">0.5</LogVolume>'
    '<LogVolume logVolumeCategory="m3sub">0.44</LogVolume></Log></SingleTreeProcessedStem></Stem></Machine>'
    "</HarvestedProduction>"
)


def send(who, kind, text, name="file.csv", **more):
    return who.post("/api/imports", data={"kind": kind, **more}, files={"file": (name, text)})


def figure(who, tag):
    return tuple(map(answer(who.get("/api/tag", params={"name": tag}))["record"].get, FIGURE))


def papers(who, name):
    return answer(who.get("/api/delivery", params={"name": name}))["delivery"]


def test_a_volume_knows_who_measured_it_and_a_harvester_leaves_the_receivers(trade):
    mill, north, sheet = trade.mill, trade.north, "tag,measured volume\n{},0.4"
    answer(send(mill, "logs", sheet.format("own")))
    answer(send(mill, "logs", sheet.format("proxy"), organisation="Nordskog"))
    answer(send(north, "logs", sheet.format("theirs")))
    answer(send(mill, "logs", HARVEST, "a.hpr", organisation="Sydvirke"))
    sources = [figure(mill, tag)[-1] for tag in ("own", "proxy", "theirs", "m:1:1")]
    assert sources == ["receiver", "harvester", "harvester", "harvester"]
    claimed = {"tag": "theirs", "volume_m3": 1, "volume_basis": "measured", "measured_by": "receiver"}
    assert north.patch("/api/tag", json=claimed).status_code == 403

    answer(send(north, "logs", HARVEST, "a.hpr"))
    assert figure(north, "m:1:1") == (0.5, "over", 0.44, "measured", "harvester")
    assert (
        "more than that over bark"
        in north.patch("/api/tag", json={"tag": "m:1:1", "under_bark_m3": 0.6}).text
    )
    answer(send(mill, "logs", sheet.format("Nordskog/m:1:1")))
    again = answer(send(north, "logs", HARVEST, "a.hpr"))
    assert (again["unchanged"], again["proposed"]) == (2, 0)
    assert figure(north, "m:1:1") == (0.4, None, None, "measured", "receiver")
    shown = answer(north.get("/api/tag?name=m:1:1"))["record"]
    assert answer(north.patch("/api/tag", json=shown))["unchanged"] == 1
    assert answer(north.patch("/api/tag", json={"tag": "m:1:1", "bark": "over"}))["proposed"] == 1


def test_the_tags_form_keeps_what_it_shows_beside_a_new_volume(trade):
    answer(send(trade.mill, "logs", HARVEST, "a.hpr"))
    assert "0.5 m³ over bark, measured by the harvester" in trade.mill.get("/tag?name=m:1:1").text
    form = dict(zip(FIGURE, (0.52, "over", 0.44, "measured", "receiver"), strict=True), tag="m:1:1")
    assert trade.mill.post("/tag", data=form).status_code == 303
    assert figure(trade.mill, "m:1:1") == (0.52, "over", 0.44, "measured", "receiver")
    trade.mill.post("/tag", data=form | {"volume_m3": 0.45, "bark": "under"})
    assert figure(trade.mill, "m:1:1") == (0.45, "under", None, "measured", "receiver")
    trade.mill.post("/tag", data=form | {"volume_m3": ""})
    assert figure(trade.mill, "m:1:1") == (None,) * 5


def test_files_that_were_stored_without_the_new_fields_are_no_proposal_when_they_come_again(desk, trade):
    note = "Delivery,Tag,Species,Volume m3fub,Claim\nD,m:1:1,,0.4,{0}\nD,,Gran,9,{0}".format(
        "FSC 100%; PEFC 70%"
    )
    answer(send(trade.north, "deliveries", note))
    answer(send(trade.north, "logs", HARVEST, "a.hpr"))
    older = {
        "declared": [{"tag": "Nordskog/m:1:1", "site": None, "volume_m3": 0.4}],
        "lots": [{"site": None, "species": "Gran", "volume_m3": 9}],
    }
    desk.change(lambda connection: connection.execute(update(deliveries).values(older)))
    desk.change(lambda connection: connection.execute(update(tagged_logs).values(under_bark_m3=None)))
    trade.send(trade.mill, "sawmill", "log", delivery="D")
    assert answer(send(trade.north, "deliveries", note))["unchanged"] == 1
    assert answer(send(trade.north, "logs", HARVEST, "a.hpr"))["unchanged"] == 2
    assert answer(trade.north.patch("/api/delivery", json=papers(trade.north, "D")))["proposed"] == 0
    changed = answer(send(trade.north, "deliveries", note.replace("m3fub", "m3fpb"), dry_run=True))
    assert (changed["proposed"], "0.4 m³ over bark" in str(changed["changes"])) == (1, True)


def test_lines_follow_their_deliverys_claim_only_if_they_repeated_it(trade):
    def claims():
        found = papers(trade.mill, "D")
        return found["claim"], [line["claims"] for line in found["declared"]]

    answer(send(trade.mill, "deliveries", "Delivery,Tag,Claim\nD,1,FSC 100%; PEFC 70%"))
    answer(trade.mill.patch("/api/delivery", json={"name": "D", "claim": "FSC Mix"}))
    assert claims() == ("FSC Mix", [None])
    answer(send(trade.mill, "deliveries", "Delivery,Tag,Claim\nD,1,FSC Mix\nD,2,"))
    assert claims() == (None, [["FSC Mix"], []])
    trade.mill.post("/delivery", data={"name": "D", "vehicle": "ABC", "declared": "1\n2"})
    assert claims() == (None, [["FSC Mix"], []])


def test_eudr_numbers_may_follow_the_receipt_and_go_with_their_reference(trade):
    def change(who, **given):
        return who.patch("/api/delivery", json={"name": "Nordskog/D", **given})

    trade.declare(trade.north, "D", "1", eudr_references=[REFERENCE])
    trade.send(trade.mill, "sawmill", "log", delivery="D")
    late = change(trade.north, eudr_references=f"{REFERENCE} (K7M2P9QX)", declaration_identifiers="S-1")
    assert answer(late)["changed"] == 1
    assert papers(trade.mill, "D")["verification_numbers"] == {REFERENCE: "K7M2P9QX"}
    assert answer(change(trade.north, verification_numbers={REFERENCE: "OTHER123"}))["proposed"] == 1
    assert "none of its EUDR references" in change(trade.mill, verification_numbers={"X": "Y"}).text
    answer(change(trade.mill, eudr_references=["X"]))
    assert papers(trade.mill, "D")["verification_numbers"] is None


def test_a_factor_is_given_over_the_api_or_on_the_preview(trade):
    note = "Delivery;Species;Volym m3t\nD;Gran;40"
    assert "stacked measure" in send(trade.mill, "deliveries", note).text
    assert (
        "0.6 solid m³" in answer(send(trade.mill, "deliveries", note, factor=0.6, dry_run=True))["notes"][0]
    )
    page = trade.mill.post("/import", data={"kind": "deliveries"}, files={"file": ("a.csv", note)})
    for _ in range(2):
        fields = re.findall(r'name="(upload|kind|expect)" value="(.*?)"', page.text)
        page = trade.mill.post(
            "/import/preview", data={k: html.unescape(v) for k, v in fields} | {"factor": 0.5}
        )
    assert papers(trade.mill, "D")["lots"][0]["volume_m3"] == 20


def test_the_receivers_number_comes_with_a_photo_and_can_be_amended(desk, trade):
    def numbers():
        query = select(photos.c.log_number).order_by(photos.c.id)
        return desk.ask(lambda connection: connection.scalars(query).all())

    mill, pictures = trade.mill, [trade.picture(log) for log in "abc"]
    assert "only two ends" in trade.post(mill, "sawmill", *pictures, number="7").text
    assert "forest photo cannot" in trade.post(mill, "forest", pictures[0], number="7").text
    first = answer(trade.post(mill, "sawmill", *pictures))[0]["id"]
    answer(trade.post(mill, "yard", trade.picture("d"), trade.picture("e"), number=" a  7"))
    desk.change(register_cameras, {"line": Profile(stage="sawmill", site="Mill", time_zone="UTC")})
    answer(mill.post("/api/frames?camera=line&number=b8", content=trade.picture("f")))
    assert numbers() == [None, None, None, "A 7", "A 7", "B8"]

    assert "only two ends" in trade.correct(mill, first, number="9", whole_upload=True).text
    answer(trade.correct(mill, first, number="c9"))
    assert 'name="number" type="text" value="C9"' in mill.get(f"/photos/{first}").text
    assert "forest photo cannot" in trade.correct(mill, first, stage="forest").text
    form = {"why": "a slip", "stage": "sawmill", "number": "C9", "site": "Mill", "whole_upload": True}
    assert mill.post(f"/photos/{first}/amend", data=form).status_code == 303
    assert numbers()[:3] == ["C9", None, None]
    assert (
        mill.post(f"/photos/{first}/amend", data=form | {"number": "", "whole_upload": False}).status_code
        == 303
    )
    assert numbers()[0] is None
