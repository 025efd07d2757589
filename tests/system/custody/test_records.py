import random
from datetime import date, timedelta
from functools import partial

import pytest
from sqlalchemy import select

from endgrain.basics.errors import EndgrainError
from endgrain.custody.answers.papers import site_report, tag_report
from endgrain.custody.answers.search import LogFilter, search_logs
from endgrain.custody.common.paging import every
from endgrain.custody.history.entries import head
from endgrain.db.custody_tables import history

HARVESTS = {
    "HPR_V0201_MaxiXplorer_0310_20170309.hpr": (9, 40),
    "HPR_V0300_TimberMaticH_020125_20210211.hpr": (31, 57),
    "HPR_V0303_MaxiXplorer_031900_20200320_MTPS.hpr": (4, 6),
    "HPR_V0303_MaxiXplorer_0324_20220424.hpr": (5, 9),
    "HPR_V0306_TimberMaticH_021015_20241119.hpr": (141, 159),
}


def test_every_harvester_sample_imports_once_with_its_stems_and_logs(desk, shared_data):
    for name, (stems, logs) in HARVESTS.items():
        data = (shared_data / "formats/stanford2010" / name).read_bytes()
        assert (data.count(b"<Stem>"), data.count(b"<Log>")) == (stems, logs)
        first = desk.load("logs", data, name, site=name)
        report = desk.ask(site_report, name)
        assert (first.counts, first.added) == ({"stems": stems, "logs": logs}, stems + logs)
        assert (report.stems, report.tagged_logs) == (stems, logs)
        before = desk.ask(head)
        assert (desk.load("logs", data, name, site=name).unchanged, desk.ask(head)) == (stems + logs, before)
    stem = desk.ask(tag_report, "0c88f2be5ff8d0fac32076612d6a4454:163859")
    assert (stem.record.species, stem.record.cut_at[:19], round(stem.record.latitude, 2)) == (
        "Gran",
        "2017-03-09T11:15:19",
        60.92,
    )
    assert desk.ask(tag_report, stem.children[0]).record.length_cm == 31
    kept = desk.ask(lambda connection: " ".join(connection.scalars(select(history.c.entry))))
    assert "removed" not in kept, "the samples have this word for every name and phone number"


def test_a_file_goes_in_whole_or_not_at_all_and_an_empty_cell_keeps_a_value(desk):
    with pytest.raises(EndgrainError, match="L-00000000"):
        desk.load("logs", "tag,site,end\nT1,A,\nT2,A,L-00000000")
    assert desk.ask(head)[0] == 0
    for kind, text in (
        ("sites", "site,supplier,permit\nA,S,P1"),
        ("deliveries", "delivery,tag,date\nD,T,2026-03-01"),
    ):
        assert desk.load(kind, text).added == 1
        before = desk.ask(head)
        assert (desk.load(kind, text).unchanged, desk.ask(head)) == (1, before)
    assert desk.load("sites", "site,supplier,permit\nA,,P2").changed == 1
    site = desk.ask(site_report, "A").site
    assert (site.supplier, site.permit) == ("S", "P2")


def test_a_delivery_is_held_against_its_papers(desk):
    def felled(tag, site="A"):
        return desk.see("forest", site=site, tag=tag)

    def received(*like, **options):
        return desk.see("sawmill", like, delivery="D", **options)

    received(felled("good"))
    received(felled("two ends"))
    desk.load("logs", f"tag,end\ntwo ends,{desk.log(received(felled('two ends')))}")
    felled("left behind"), felled("swapped")
    desk.see("sawmill", [felled("elsewhere")], delivery="other")
    received(tag="swapped")
    received(felled("foreign", "B"))
    received(felled("undeclared"))
    received(maybe=[felled("doubtful")])
    by_id = received(desk.see("forest", site="A"))
    declared = [
        "good",
        "two ends",
        "left behind",
        "swapped",
        "elsewhere",
        "foreign",
        "doubtful",
        "unseen",
        desk.log(by_id),
    ]
    desk.load("deliveries", "delivery,site,tag\n" + "".join(f"D,A,{tag}\n" for tag in declared))
    result = desk.reconciled("D")
    assert {line.declared: line.state for line in result.lines if line.declared} == {
        **dict.fromkeys(["good", "two ends", desk.log(by_id)], "matched"),
        **dict.fromkeys(["left behind", "swapped", "elsewhere", "doubtful", "unseen"], "missing"),
        "foreign": "other_site",
    }
    assert result.counts == {
        "matched": 3,
        "missing": 5,
        "extra": 2,
        "other_site": 1,
        "review": 1,
        "flagged": 0,
    }
    assert {"It was received in other.", "No forest photo matches it. It carries the tag swapped."} <= {
        line.note for line in result.lines
    }
    assert desk.ask(site_report, "A").deliveries == {"D": 5, "other": 1}


def test_one_end_cannot_answer_for_two_declared_logs(desk):
    data = desk.picture()
    forest = desk.see("forest", data=data, site="A", tag="T1")
    desk.see("forest", data=data, site="A", tag="T2")
    desk.see("sawmill", [forest], delivery="D")
    desk.load("deliveries", "delivery,tag\nD,T1\nD,T2")
    assert [line.state for line in desk.reconciled("D").lines] == ["flagged", "missing"]
    assert desk.flags(forest) == {"two_tags"}


def test_neither_a_much_used_tag_nor_an_unreadable_photo_hides_a_log(desk, client):
    ends = [desk.see("sawmill", [desk.see("forest", site="A", tag="T")], delivery="D") for _ in range(3)]
    desk.load("deliveries", "delivery,tag\nD,T")
    manager = client("manager")
    manager.post("/api/photos", files={"files": b"no picture"}, data={"stage": "sawmill", "delivery": "D"})
    result = desk.reconciled("D")
    assert ([line.state for line in result.lines], result.unusable) == (["extra", "extra", "matched"], 1)
    recorded = [manager.post(f"/logs/{desk.log(end)}/tag", data={"tag": "U"}).status_code for end in ends]
    assert recorded == [303, 303, 409]


def test_any_search_gives_each_log_that_meets_it_once_whatever_the_page_size(desk):
    chance, known = random.Random(1), {}
    for _ in range(16):
        facts = {
            "site": chance.choice("AB"),
            "tag": chance.choice("TUV"),
            "days": [chance.randrange(4)],
            "stage": "forest",
        }
        face = desk.see("forest", site=facts["site"], tag=facts["tag"], day=facts["days"][0])
        if chance.random() < 0.6:
            facts |= {
                "delivery": chance.choice("DE"),
                "days": [*facts["days"], chance.randrange(4, 8)],
                "stage": "sawmill",
            }
            desk.see("sawmill", [face], delivery=facts["delivery"], day=facts["days"][1])
        known[desk.log(face)] = facts
    desk.load("sites", "site,supplier\nA,S")
    desk.load("deliveries", "delivery,supplier\nE,S")
    choices = {
        "site": "AB",
        "tag": "TUV",
        "delivery": "DE",
        "stage": ["sawmill"],
        "supplier": "SZ",
        "since": range(8),
        "until": range(8),
    }
    for _ in range(60):
        asked = {
            name: chance.choice(choices[name]) for name in chance.sample(sorted(choices), chance.randrange(5))
        }
        days = {name: asked.pop(name) for name in ("since", "until") if name in asked}
        wanted = LogFilter(**asked, **{name: date(2026, 3, 1) + timedelta(day) for name, day in days.items()})
        listed = every(partial(desk.ask, search_logs, wanted, limit=chance.choice((2, 5))))
        supplier = asked.pop("supplier", None)
        assert sorted(card.log for card in listed) == sorted(
            log
            for log, facts in known.items()
            if facts.items() >= asked.items()
            and any(
                days.get("since", 0) <= day <= days.get("until", 9)
                for day in facts["days"]["stage" in asked :]
            )
            and supplier in (None, (facts["site"] == "A" or facts.get("delivery") == "E") and "S")
        ), wanted
