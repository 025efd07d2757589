import random

import pytest
from sqlalchemy import func, select, update

from endgrain.backlog.reprocess import queue_outdated
from endgrain.basics.domain import Basis
from endgrain.custody.answers.log_chain import review_queue
from endgrain.custody.common.problems import Conflict
from endgrain.custody.history.audit import verify_history
from endgrain.custody.linking.calibrations import save_calibration
from endgrain.custody.linking.regroup import regroup
from endgrain.db.custody_tables import log_cards, log_terms
from endgrain.db.tables import findings
from endgrain.matching.calibration import SHIPPED
from endgrain.vision import version
from endgrain.vision.version import TEMPLATE_VERSION
from harness import groups, logs


def waiting(desk):
    return [(doubt.face["face"], doubt.candidate["face"]) for doubt in desk.ask(review_queue).items]


def test_a_doubt_is_confirmed_or_rejected_and_an_undo_brings_it_back(desk):
    forest = desk.see("forest", site="A")
    mill = desk.see("sawmill", maybe=[forest])
    shown = desk.log(mill)
    assert (waiting(desk), desk.flags(mill)) == ([(mill, forest)], set())

    confirmation = desk.rule("confirm", mill)
    assert (desk.log(mill), desk.verdict(mill), waiting(desk)) == (desk.log(forest), "match", [])
    assert desk.found(log=shown) == [desk.log(forest)]
    with pytest.raises(Conflict, match=f"contradicts review {confirmation.id}"):
        desk.rule("reject", mill)
    undoing = desk.undo(confirmation)
    assert (desk.log(mill), waiting(desk)) == (shown, [(mill, forest)])
    for done in (confirmation, undoing):
        with pytest.raises(Conflict, match="undo"):
            desk.undo(done)

    rejection = desk.rule("reject", mill)
    assert (desk.verdict(mill), desk.flags(mill), waiting(desk)) == ("no_match", {"no_origin"}, [])
    with pytest.raises(Conflict, match=f"contradicts review {rejection.id}"):
        desk.rule("confirm", mill, log=desk.log(forest))
    assert [(each.action, each.who, each.why, each.undone) for each in desk.story(mill).reviews] == [
        ("reject", "manager", "checked", False),
        ("undo", "manager", "a mistake", False),
        ("confirm", "manager", "checked", True),
    ]


def test_a_relinked_face_stays_away_when_new_photos_would_join_it_again(desk):
    wrong, right = desk.see("forest", site="A"), desk.see("forest", site="A")
    mill = desk.see("sawmill", like=[wrong])
    desk.rule("relink", mill, log=desk.log(right).lower())
    disc = desk.see("disc", like=[wrong, mill])
    assert desk.log(mill) == desk.log(right) != desk.log(wrong)
    assert desk.verdict(disc) == "review"


def test_not_even_a_person_joins_two_faces_of_one_photo(desk):
    first = desk.see("forest", faces_in_it=2)
    mill = desk.see("sawmill", like=[first])
    desk.rule("confirm", mill)
    with pytest.raises(Conflict, match="two faces in one photo"):
        desk.rule("confirm", mill, log=desk.log(first + 1))
    assert len(desk.story(mill).reviews) == 1


def test_a_file_sent_for_two_stages_can_be_decided_too(desk):
    data = desk.picture()
    forest, copy = desk.see("forest", data=data), desk.see("sawmill", data=data)
    reason = desk.story(copy).sightings[0]["reason"]
    assert waiting(desk) == [(copy, forest)]
    for action, verdict in (("confirm", "match"), ("reject", "no_match")):
        done = desk.rule(action, copy)
        assert (desk.verdict(copy), desk.flags(copy) >= {"reused_photo"}) == (verdict, True)
        desk.undo(done)
        assert (waiting(desk), desk.story(copy).sightings[0]["reason"]) == ([(copy, forest)], reason)


def test_decisions_survive_reprocessing_with_new_models(desk, bench, chain, monkeypatch):
    folder, truth = chain
    (forest, mill), (_, stranger) = (sorted(p for p in truth if truth[p] == f"log-000{n}") for n in (0, 1))
    bench.send_files(folder, [forest, mill, stranger])
    bench.finish()
    desk.rule("reject", 2)
    desk.rule("relink", 3, log=desk.log(1))
    monkeypatch.setattr(version, "TEMPLATE_VERSION", "next")
    list(queue_outdated(bench.backend))
    assert groups(logs(bench.finish())) == {frozenset([forest, stranger]), frozenset([mill])}
    assert {link["version"] for link in desk.story(2).links} == {"next"}


@pytest.mark.parametrize("seed", range(2))
def test_after_any_run_of_events_the_cards_are_what_a_rebuild_gives_and_rulings_hold(desk, seed):
    chance, seen, done, files = random.Random(seed), [], [], [desk.picture() for _ in range(14)]
    for _ in range(45):
        try:
            if len(seen) < 3 or (roll := chance.random()) < 0.45:
                some = [chance.sample(seen, min(len(seen), chance.choice((0, 1, 1, 2)))) for _ in range(2)]
                claims = {name: chance.choice((None, "1", "2")) for name in ("site", "delivery", "tag")}
                stage = chance.choice(("forest", "sawmill", "disc"))
                seen.append(
                    desk.see(stage, *some, data=chance.choice(files), day=chance.randrange(5), **claims)
                )
            elif roll < 0.75:
                action = chance.choice(("confirm", "reject", "relink"))
                done.append(desk.rule(action, chance.choice(seen), log=desk.log(chance.choice(seen))))
            elif roll < 0.85 and done:
                desk.undo(chance.choice(done))
            else:
                tag, parent = chance.sample("1234", 2)
                desk.load(
                    "logs",
                    f"tag,parent,site,end\n{tag},{parent},{chance.choice('12')},{desk.log(chance.choice(seen))}",
                )
        except Conflict:
            pass

    def cache(connection):
        return [sorted(map(repr, connection.execute(select(table)))) for table in (log_cards, log_terms)]

    kept = desk.ask(cache)
    with desk.database.transaction() as connection:
        connection.execute(update(log_cards).values(sightings=0))
        regroup(connection, seen)
    assert desk.ask(cache) == kept
    assert set(desk.found()) == set(map(desk.log, seen))
    in_force = {
        each.id: each
        for face in seen
        for each in desk.story(face).reviews
        if not each.undone and not each.undoes
    }
    assert in_force
    for each in in_force.values():
        assert each.joined_to is None or desk.log(each.joined_to) == desk.log(each.face)
        assert desk.log(each.face) not in map(desk.log, each.apart_from)
    assert desk.ask(verify_history) == []


def test_a_stricter_calibration_sends_the_links_that_it_would_not_make_to_review(desk):
    weak, strong = (desk.see("sawmill", like=[desk.see("forest")]) for _ in range(2))
    with desk.database.transaction() as connection:
        for face, score in ((weak, 7.5), (strong, 30)):
            measures = {"rings_agreement": SHIPPED.agreements_for(score)[Basis.RINGS]}
            connection.execute(
                update(findings).where(findings.c.second_face_id == face).values(measures=measures)
            )
    tails = {
        basis: tail.model_copy(update={"decade": 2 * tail.decade}) for basis, tail in SHIPPED.tails.items()
    }
    for calibration, verdict in (
        (SHIPPED, "match"),
        *[(SHIPPED.model_copy(update={"tails": tails}), "review")] * 2,
    ):
        desk.change(save_calibration, TEMPLATE_VERSION, calibration)
        assert (desk.verdict(weak), desk.verdict(strong)) == (verdict, "match")
    assert desk.ask(lambda connection: connection.scalar(select(func.count(findings.c.id)))) == 3
