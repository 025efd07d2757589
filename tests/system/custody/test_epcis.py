"""The events, as a program that knows only the standard sees them."""

import io
import json
import random
from collections import Counter
from datetime import datetime

import jsonschema

from endgrain.custody.answers.search import LogFilter
from endgrain.custody.common.words import Format
from endgrain.custody.imports.undoing import undo_import
from endgrain.custody.proof.exporting import export


def exported(desk, **wanted):
    out = io.BytesIO()
    desk.ask(export, Format.EPCIS, LogFilter(**wanted), out)
    return json.loads(out.getvalue())


def standing(document):
    return [event for event in document["epcisBody"]["eventList"] if "errorDeclaration" not in event]


def receipts_from(events, epc):
    """The deliveries that received the object, or anything that was made of it."""
    made = {
        each for event in events if epc in event.get("inputEPCList", ()) for each in event["outputEPCList"]
    }
    own = [event for event in events if event["bizStep"] == "receiving" and epc in event["epcList"]]
    found = [event["bizTransactionList"][0]["bizTransaction"].rpartition(":")[2] for event in own]
    return sorted([*found, *(delivery for each in made for delivery in receipts_from(events, each))])


def test_a_stem_can_be_followed_to_its_received_logs(desk, shared_data):
    name = "HPR_V0300_TimberMaticH_020125_20210211.hpr"
    data = (shared_data / "formats/stanford2010" / name).read_bytes()
    added = [change.name for change in desk.load("logs", data, name, site="A").changes]
    stem = next(tag for tag in added if f"{tag}:1" in added)
    for _ in range(2):  # both ends of its first log
        mill = desk.see("sawmill", [desk.see("forest", tag=f"{stem}:1")], delivery="D1")
    desk.see("disc", [mill, desk.see("disc", [mill])])
    received = datetime.fromisoformat("2026-03-05T09:00-03:30")
    desk.see("sawmill", [desk.see("forest", tag=stem)], delivery="D2", taken_at=received)
    desk.see("sawmill", [desk.see("forest", site="C", taken_at=datetime(2026, 3, 1, 9))], delivery="D3")

    schema = json.loads((shared_data / "formats/epcis/EPCIS-JSON-Schema.json").read_text())
    for wanted, deliveries in (({}, ["D1", "D2"]), ({"delivery": "D1"}, ["D1"]), ({"tag": "nothing"}, [])):
        jsonschema.validate(
            document := exported(desk, **wanted), schema, format_checker=jsonschema.FormatChecker()
        )
        events = standing(document)
        assert len(events) == len(document["epcisBody"]["eventList"]), "nothing has changed"
        roots = [event["epcList"][0] for event in events if event.get("action") == "ADD"]
        assert (
            sorted(each for root in roots if "tag" in root for each in receipts_from(events, root))
            == deliveries
        )

    events = standing(exported(desk))
    born = Counter(
        epc
        for e in events
        for epc in (e["epcList"] if e.get("action") == "ADD" else e.get("outputEPCList", ()))
    )
    assert [event for event in events for epc in event.get("epcList", ()) if born[epc] != 1] == []
    [sample] = [event["epcList"] for event in events if event["bizStep"] == "sampling"]
    last = [(event["action"], event["bizStep"]) for event in events if event.get("epcList") == sample]
    assert last == [("OBSERVE", "inspecting"), ("OBSERVE", "sampling"), ("DELETE", "decommissioning")]
    cuts = {
        (event["eventTime"][:10], event["endgrain:timeBasis"])
        for event in events
        if "transformationID" in event
    }
    assert cuts == {("2021-01-21", "object")}
    assert ("2026-03-05T09:00:00-03:30", "-03:30") in {
        (e["eventTime"], e["eventTimeZoneOffset"]) for e in events
    }
    assert standing(exported(desk, site="C"))[0]["endgrain:localTime"] == "2026-03-01T09:00:00", (
        "UTC is never assumed"
    )
    desk.load("sites", "site,time zone\nC,Europe/Stockholm")
    assert standing(exported(desk, site="C"))[0]["eventTime"] == "2026-03-01T09:00:00+01:00"


def test_whatever_changes_a_reader_of_every_export_holds_just_what_is_true(desk):
    chance, ever = random.Random(2), {}
    readers = {
        "all": ({}, {}),
        "site": ({"site": "A"}, {}),
        "dated": ({"stage": "sawmill", "since": "2026-03-02"}, {}),
    }
    forest = [desk.see("forest", site=site, tag=f"T{site}", taken_at=datetime(2026, 3, 1)) for site in "AB"]
    mill, undo = desk.see("sawmill", maybe=forest, delivery="D", day=3), []
    changes = [
        lambda: (desk.undo, desk.rule("relink", mill, log=desk.log(chance.choice(forest)))),
        lambda: (None, desk.load("sites", f"site,time zone\nA,{chance.choice(['Europe/Oslo', 'UTC'])}").id),
        lambda: (None, desk.load("logs", f"tag,parent\nP{chance.randrange(3)},TA").id),
        lambda: (None, desk.load("logs", f"tag,parent\nTA,S{chance.randrange(2)}").id),
    ]
    for _ in range(14):
        for wanted, held in readers.values():
            events = exported(desk, **wanted)["epcisBody"]["eventList"]
            for event in events:
                declaration = event.pop("errorDeclaration", None)
                assert ever.setdefault(event["eventID"], event) == event
                assert declaration or held.get(event["eventID"], True), "a retracted event never comes back"
                held[event["eventID"]] = not declaration
                assert {*(declaration or {}).get("correctiveEventIDs", ())} <= {
                    each["eventID"] for each in events
                }
        true = {event["eventID"] for event in standing(exported(desk))}
        for name, (_, held) in readers.items():
            believed = {number for number, stands in held.items() if stands}
            assert believed == true if name == "all" else believed <= true, name
        if undo and (undo[-1][0] or chance.random() < 0.4):
            how, done = undo.pop()
            how(done) if how else done and undo_import(desk.database, done, "manager")
        else:
            undo.append(chance.choice(changes)())
    assert len(ever) > len(true) + 10
