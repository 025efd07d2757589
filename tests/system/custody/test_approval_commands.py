"""The commands for plots, proposals and spot checks, and `ingest --org`."""

import pytest

from endgrain.basics.errors import EndgrainError
from endgrain.cli.intake import staged_files
from endgrain.custody.corrections.amending import number_of
from trade import NORTH, SOUTH, answer


def test_all_approves_only_the_plots_that_nothing_speaks_against(trade, run):
    trade.site(trade.north, "Ridge", NORTH, approved=False, permit="A 1", permit_volume_m3=100)
    trade.site(trade.north, "Slope", SOUTH, approved=False)
    trade.site(trade.south, "Copy", SOUTH, approved=False)
    assert "Nordskog/Ridge: 31.1 ha, SE, permit A 1, 100 m³ permitted Nothing speaks" in run(
        "site", "waiting"
    )
    run("site", "approve", "--why", "seen", status=2)
    run("site", "approve", "Ridge", "--all", "--why", "seen", status=2)
    with pytest.raises(EndgrainError, match="no site named Nowhere"):
        run("site", "approve", "Ridge", "Nowhere", "--why", "seen")

    assert "Approved 1 plot. Left waiting: 2 plots" in run("site", "approve", "--all", "--why", "seen")
    assert "Approved 0 plots." in run("site", "approve", "--all", "--why", "seen")
    told = run("site", "approve", "Slope", "Ridge", "--why", "it came first", "--who", "Maja")
    assert "with Sydvirke/Copy, which has another owner. Nordskog/Ridge needs no approval." in told
    assert [each["site"]["name"] for each in run("site", "waiting", "--json")] == ["Sydvirke/Copy"]
    assert "by Maja" in run("sites", "Slope")
    assert "waiting" in run("sites", "Copy")

    answer(trade.north.patch("/api/site", json={"name": "Ridge", "permit_volume_m3": 900}))
    [plot] = run("site", "approve", "Nordskog/Ridge", "--why", "a new permit", "--json")
    assert (plot["before"]["permit_volume_m3"], plot["site"]["permit_volume_m3"]) == (100, 900)
    run("site", "rename", "Ridge", "Crest", "--why", "its name on the map")
    report = run("sites", "Crest")
    assert ("Former names: Nordskog/Ridge." in report, "permit volume m3: 100 → 900" in report) == (
        True,
        True,
    )

    trade.site(trade.north, "Crest", SOUTH, approved=False)
    with pytest.raises(EndgrainError, match=r"against Nordskog/Crest\. It shares"):
        run("proposal", "accept", trade.proposals()[0]["id"], "--why", "moved")
    run("site", "approve", "Nordskog/Crest", "--why", "moved")
    assert trade.proposals() == []


def test_a_proposed_merge_shows_the_permit_that_it_would_bring(trade, run):
    trade.site(trade.north, "Ridge", NORTH, permit_volume_m3=10)
    answer(trade.north.patch("/api/site", json={"name": "Ridge 2", "permit_volume_m3": 9000}))
    answer(trade.north.post("/api/site/merge", json={"name": "Ridge", "to": "Ridge 2", "why": "one place"}))
    assert "permit volume m3: 10 → 9000" in run("proposal", "list")
    assert "<del>10</del> → <ins>9000</ins>" in trade.mill.get("/proposals").text


def test_proposals_are_listed_and_decided_and_a_log_tells_of_them(trade, run):
    trade.site(trade.north, "Ridge", NORTH)
    felled = [trade.send(trade.north, "forest", "one", NORTH, site="Ridge", tag="1") for _ in range(2)]
    trade.declare(trade.north, "D-1", "1", site="Ridge", claim="FSC Mix")
    received = trade.send(trade.mill, "sawmill", "one", delivery="D-1")
    assert run("proposal", "list") == "No proposal is open."
    assert run("spot-checks") == "No stump has been checked."
    answer(trade.north.patch("/api/delivery", json={"name": "D-1", "claim": "FSC 100%", "why": "[b]a typo"}))
    answer(trade.correct(trade.north, felled[0], "withdraw", why="blurred"))
    withdrawal, claim = (each["id"] for each in run("proposal", "list", "--json"))
    assert "claim: FSC Mix → FSC 100% Proposed by norther of Nordskog" in run("reconcile", "D-1")

    with pytest.raises(EndgrainError, match="no proposal 99"):
        run("proposal", "accept", claim, 99, "--why", "checked")
    assert "[b]a typo Refused by Maja" in run("proposal", "refuse", claim, "--why", "no", "--who", "Maja")
    assert run("proposal", "accept", withdrawal, "--why", "checked", "--json")[0]["state"] == "accepted"
    assert [each["id"] for each in run("proposal", "list", "--state", "refused", "--json")] == [claim]
    assert len(run("proposal", "list", "--all", "--json")) == 2

    trade.send(trade.mill, "stump", "~one", NORTH)
    told = run("custody", trade.face(received)["log"])
    for part in (
        "Spot check of its stump: proved its log.",
        "withdrawn",
        "by Nordskog:",
        f"Proposal {claim}, refused",
    ):
        assert part in told
    assert "Nordskog/Ridge 1 1 0 0 0" in run("spot-checks")
    assert run("spot-checks", "--json")[0]["suppliers"][0]["name"] == "Nordskog"
    assert "Stumps checked 1; proved its log 1." in run("sites", "Ridge")


def test_photos_that_the_host_sends_for_a_supplier_are_that_suppliers_word(trade, run, tmp_path):
    trade.site(trade.north, "Ridge", NORTH)
    for stage, log in (("forest", "one"), ("sawmill", "one"), ("stump", "~one")):
        (tmp_path / stage).mkdir()
        (tmp_path / stage / "a.jpg").write_bytes(trade.picture(log, at=NORTH))
    assert [stage for _, _, stage in staged_files(tmp_path)] == ["forest", "sawmill", "stump"]
    for path in (tmp_path, tmp_path / "stump"):
        with pytest.raises(EndgrainError, match=r"Nothing is stored\..*Nordskog is not one"):
            run("ingest", path, "--org", "Nordskog")
    with pytest.raises(EndgrainError, match="no organisation named Nobody"):
        run("ingest", tmp_path / "forest", "--org", "Nobody")
    assert answer(trade.mill.get("/api/photos"))["items"] == []

    claims = ("--site", "Ridge", "--tag", "1", "--json")
    [photo] = run("ingest", tmp_path / "forest", "--org", "nordskog", *claims)
    assert (photo["organisation"], photo["site"], photo["tag"]) == (
        "Nordskog",
        "Nordskog/Ridge",
        "Nordskog/1",
    )
    assert [each["id"] for each in answer(trade.north.get("/api/photos"))["items"]] == [photo["id"]]
    trade.declare(trade.north, "D-1", "1", receiver="Kajen")
    [received] = run("ingest", tmp_path / "sawmill", "--org", "Kajen", "--delivery", "D-1", "--json")
    trade.work()
    assert (received["delivery"], trade.verdict(received["id"])) == ("Nordskog/D-1", ("attested",))


def test_commands_take_a_factor_and_the_receivers_number(trade, run, tmp_path):
    (note := tmp_path / "note.csv").write_text("Delivery;Species;Weight (t)\nD;Gran;30")
    assert "1 t of weight is read as 1.1 solid m³" in run("import", "deliveries", note, "--factor", 1.1)
    (photo := tmp_path / "end.jpg").write_bytes(trade.picture("log"))
    [sent] = run("ingest", photo, "--stage", "sawmill", "--number", "a7", "--json")
    trade.work()
    assert trade.desk.ask(number_of, sent["id"]) == "A7"
    run("photo", "amend", sent["id"], "--number", "", "--why", "a slip")
    assert trade.desk.ask(number_of, sent["id"]) is None
