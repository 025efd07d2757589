"""Leaves against the species that papers declare. The test says what the model answers."""

from types import SimpleNamespace

import pytest
from sqlalchemy import insert

from endgrain.basics.domain import HOST
from endgrain.custody.corrections.erasing import erase
from endgrain.db.actors import Actor
from endgrain.db.tables import leaf_models
from endgrain.leaf_intake.lessons import rename_species, teach
from endgrain.leaf_intake.photos import receive_leaf
from endgrain.leaf_worker.tasks import LeafNamer
from endgrain.leaves.answer import LeafAnswer
from harness import Bench
from trade import answer

FLAGGED = {"unlike_leaf"}


@pytest.fixture
def leaf(desk):
    with desk.database.transaction() as connection:
        connection.execute(
            insert(leaf_models).values(version="v", sha256="", species=["betula_pendula", "oak"])
        )

    def send(species, score=0.8, sender=HOST, **attached):
        said = LeafAnswer(species, score, species, [], "v", None)
        model = SimpleNamespace(version="v", classify=lambda _: [said])
        photo_id = receive_leaf(
            desk.backend.acting_as(Actor(organisation=sender)), desk.picture(), "leaf.png", **attached
        )
        Bench(desk.backend).attempt(
            photo_id, LeafNamer(desk.backend, SimpleNamespace(stored=lambda *_: model)).name
        )
        return photo_id

    return send


def test_a_logs_leaf_is_held_against_its_papers_whichever_comes_first(desk, leaf):
    early, late, unsure = (desk.see("forest", tag=tag) for tag in "123")
    wrong = leaf("betula_pendula", log=desk.log(early))
    assert desk.flags(early) == set()
    desk.load("logs", "tag,species\n1,gran\n2,björk\n3,gran")
    leaf("betula_pendula", log=desk.log(late))
    leaf("betula_pendula", score=0.1, log=desk.log(unsure))
    assert [desk.flags(each) for each in (early, late, unsure)] == [FLAGGED, set(), set()]
    assert (
        desk.story(early).flags[0].detail
        == "A leaf of this log is betula_pendula, and the papers declare gran."
    )

    for species, flags in (("Norway spruce", set()), ("oak", FLAGGED), (None, set())):
        desk.change(teach, wrong, species, "manager")
        assert desk.flags(early) == flags
    other = leaf("oak", log=desk.log(late))
    assert desk.found(flag="unlike_leaf") == [desk.log(late)]
    erase(desk.backend, [other], "manager", "a face is in it", None)
    assert desk.found(flagged=True) == []


def test_renaming_a_species_raises_no_flag(desk, leaf):
    felled = desk.see("forest", tag="1")
    desk.load("logs", "tag,species\n1,oak")
    desk.change(teach, leaf("betula_pendula", log=desk.log(felled)), "oak", "manager")
    desk.change(rename_species, "oak", "Schwarzeiche")
    assert desk.flags(felled) == set()


def test_a_sites_leaves_count_only_while_none_agrees_with_what_was_felled_there(desk, leaf):
    here, there = desk.see("forest", site="Ridge", tag="1"), desk.see("forest", site="Moor", tag="2")
    desk.load("logs", "tag,site,species\n1,Ridge,gran\n2,Moor,gran")
    leaf("betula_pendula", site="Ridge")
    assert (desk.flags(here), desk.flags(there)) == (FLAGGED, set())
    desk.load("logs", "tag,site,species\n3,Ridge,birch")
    assert desk.flags(here) == set()
    desk.load("logs", "tag,site,species\n3,Ridge,tall")
    assert desk.flags(here) == FLAGGED
    leaf("Picea abies", site="Ridge")
    assert desk.flags(here) == set()


def test_a_deliverys_lines_declare_too_and_a_supplier_sees_only_its_own_leaves(trade, leaf):
    felled = trade.send(trade.north, "forest", "a", site="Ridge", tag="1")
    trade.send(trade.mill, "sawmill", "a", delivery="Nordskog/D-1")
    hosts = leaf("oak", log=trade.face(felled)["log"])
    for species, flags in (("gran", ("unlike_leaf",)), ("ek", ())):
        trade.declare(
            trade.north, "D-1", declared=[{"tag": "1", "species": species}, {"tag": "2", "species": "oak"}]
        )
        trade.accept_all()
        assert trade.verdict(felled)[1:] == trade.verdict(felled, trade.north)[1:] == flags
    trade.desk.change(teach, hosts, "oak", "manager")
    assert [len(answer(who.get("/api/leaves"))["items"]) for who in (trade.mill, trade.north)] == [1, 0]


@pytest.mark.parametrize(
    ("raised_by", "cleared_by", "flags"),
    [(HOST, "Nordskog", ("unlike_leaf",)), ("Nordskog", "Nordskog", ()), ("Nordskog", HOST, ())],
)
def test_a_suppliers_leaf_clears_only_its_own(trade, leaf, raised_by, cleared_by, flags):
    felled = trade.send(trade.north, "forest", "a", site="Ridge", tag="1")
    trade.declare(trade.north, "D-1", declared=[{"tag": "1", "site": "Ridge", "species": "ek"}])
    trade.send(trade.mill, "sawmill", "a", delivery="Nordskog/D-1")
    site = {HOST: "Nordskog/Ridge", "Nordskog": "Ridge"}
    leaf("betula_pendula", sender=raised_by, site=site[raised_by])
    assert trade.verdict(felled)[1:] == ("unlike_leaf",)
    leaf("oak", sender=cleared_by, site=site[cleared_by])
    leaf("oak", sender=cleared_by, log=trade.face(felled)["log"])
    assert trade.verdict(felled)[1:] == flags
