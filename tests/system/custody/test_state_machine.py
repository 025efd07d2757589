"""Three organisations and the host do anything, in any order. The stored answers always equal a rebuild."""

import itertools
import os
from collections import Counter

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from trade import FAR, NORTH, SOUTH, answer, plot

EXAMPLES = int(os.environ.get("STATE_MACHINE_EXAMPLES", 8))
"""More of them, which then differ from run to run, make a longer search."""
PARTIES = {"north": "Nordskog", "south": "Sydvirke", "yard": "Kajen"}
SUPPLIERS = ("north", "south")
suppliers = st.sampled_from(["north", "north", "north", "south", "yard"])
anyone = suppliers | st.just("mill")
receivers = st.sampled_from(["mill", "mill", "yard"])
sites, loads, tags, ends = (st.sampled_from(each) for each in ("AAB", "DDE", "112S", "abc"))
places = st.sampled_from([NORTH, NORTH, NORTH, SOUTH, FAR, None])
volumes, species = st.sampled_from([0.5, 1.1, 9]), st.sampled_from(["spruce", "oak"])
picks = st.integers(0, 99)


def maybe(strategy):
    return strategy | st.none()


def test_stored_answers_equal_a_rebuild_after_every_step(trade):
    rounds, done, seen = itertools.count(), Counter(), set()

    class Custody(RuleBasedStateMachine):
        """Each run has names and logs of its own. A refusal is a step like any other."""

        def __init__(self):
            super().__init__()
            self.mark, self.photos, self.imports = f"r{next(rounds)}", [], []

        def name(self, plain):
            return plain and self.mark + plain

        def call(self, who, method, path, **given):
            proven = set(trade.desk.found(origin_grade="proven")) if who in SUPPLIERS else None
            response = getattr(trade, who).request(method, f"/api/{path}", **given)
            assert response.status_code in (200, 201, 202, 204, 403, 404, 409), response.text
            done[path.rpartition("/")[2].strip("0123456789") or "amend"] += response.is_success
            trade.work()
            if proven is not None and not path.endswith(("withdraw", "undo")):
                assert set(trade.desk.found(origin_grade="proven")) <= proven, "a supplier has proved a log"
            return answer(response) if response.is_success else None

        def send(self, who, stage, data, **claims):
            named = {field: self.name(value) for field, value in claims.items() if value}
            files = [("files", (f"{self.mark}.jpg", data))]
            for each in self.call(who, "POST", "photos", data={"stage": stage, **named}, files=files) or ():
                self.photos.append((each["id"], who, data))

        def picked(self, choices, pick):
            return choices[pick % len(choices)] if choices else None

        def own_logs(self):
            results = [answer(trade.mill.get(f"/api/photos/{photo}")) for photo, *_ in self.photos[-6:]]
            return [face["log"] for each in results for face in each["faces"] if face["log"]]

        @initialize()
        def begin_with_a_received_log_and_a_proposal(self):
            trade.site(trade.north, self.name("A"), NORTH)
            self.fell("north", "a", NORTH, "A", "1", None)
            self.declare("north", "D", "A", ["1", "2"], 0.5, "spruce", None)
            self.receive("mill", "a", "D")
            self.declare("north", "D", "A", ["1", "2"], 9, "oak", None)

        @rule(who=anyone, end=ends, at=places, site=maybe(sites), tag=maybe(tags), load=maybe(loads))
        def fell(self, who, end, at, site, tag, load):
            self.send(who, "forest", trade.picture(self.name(end), at=at), site=site, tag=tag, delivery=load)

        @rule(who=receivers, shown=st.sets(ends, min_size=1, max_size=2), load=maybe(loads))
        def receive(self, who, shown, load):
            picture = trade.picture(*map(self.name, sorted(shown)))
            self.send(who, "sawmill" if who == "mill" else "yard", picture, delivery=load)

        @rule(
            who=receivers, end=ends | st.sampled_from(["~b", "~c"]), load=loads, number=st.sampled_from("12")
        )
        def receive_a_numbered_end(self, who, end, load, number):
            picture = trade.picture(end[:-1] + self.name(end[-1]))
            self.send(who, "sawmill" if who == "mill" else "yard", picture, delivery=load, number=number)

        @rule(who=anyone, name=st.tuples(st.just("site"), sites) | st.tuples(st.just("delivery"), loads))
        def delete(self, who, name):
            self.call(who, "POST", f"{name[0]}/delete", json={"name": self.name(name[1]), "why": "w"})

        @rule(who=receivers, end=ends, at=places, site=maybe(sites))
        def check_a_stump(self, who, end, at, site):
            self.send(who, "stump", trade.picture(f"~{self.name(end)}", at=at), site=site)

        @rule(pick=picks, who=maybe(anyone), stage=st.sampled_from(["forest", "sawmill"]), tag=maybe(tags))
        def send_the_same_bytes(self, pick, who, stage, tag):
            _, sender, data = self.picked(self.photos, pick)
            self.send(who or sender, stage, data, tag=tag)

        @rule(pick=picks, at=places, site=sites)
        def send_a_copy(self, pick, at, site):
            _, who, data = self.picked(self.photos, pick)
            self.send(who, "forest", trade.picture(*trade.shown_in(data), at=at, copy_of=data), site=site)

        @rule(
            pick=picks,
            by_host=st.booleans(),
            claim=st.tuples(st.just("site"), maybe(sites))
            | st.tuples(st.just("tag"), maybe(tags))
            | st.tuples(st.just("delivery"), maybe(loads))
            | st.tuples(st.just("stage"), st.sampled_from(["forest", "sawmill", "stump"]))
            | st.tuples(
                st.just("taken_at"), st.sampled_from([None, "2026-03-01T12:00Z", "2026-03-09T12:00"])
            ),
        )
        def amend(self, pick, by_host, claim):
            (photo, who, _), (field, value) = self.picked(self.photos, pick), claim
            given = {field: value if field in ("stage", "taken_at") else self.name(value), "why": "w"}
            self.call("mill" if by_host else who, "PATCH", f"photos/{photo}", json=given)

        @rule(pick=picks, by_host=st.booleans(), action=st.sampled_from(["withdraw", "withdraw", "restore"]))
        def withdraw(self, pick, by_host, action):
            photo, who, _ = self.picked(self.photos, pick)
            self.call("mill" if by_host else who, "POST", f"photos/{photo}/{action}", json={"why": "w"})

        @rule(who=anyone, site=sites, at=places, zone=maybe(st.just("America/Vancouver")))
        def draw_a_plot(self, who, site, at, zone):
            self.call(
                who,
                "PATCH",
                "site",
                json={"name": self.name(site), "plot": at and plot(at), "time_zone": zone},
            )

        @rule(owner=suppliers, site=sites)
        def approve(self, owner, site):
            self.call(
                "mill",
                "POST",
                "site/approve",
                json={"names": [f"{PARTIES[owner]}/{self.name(site)}"], "why": "w"},
            )

        @rule(
            who=anyone,
            load=loads,
            site=sites,
            listed=st.lists(tags, max_size=2, unique=True),
            volume=volumes,
            wood=species,
            receiver=maybe(st.just("Kajen")),
        )
        def declare(self, who, load, site, listed, volume, wood, receiver):
            start = f"{self.name(load)},{self.name(site)},{receiver or ''}"
            rows = [f"{start},{self.name(tag) or ''},{wood},{volume}" for tag in listed or [None]]
            self.load(who, "deliveries", "delivery,site,receiver,tag,species,volume", *rows)

        @rule(
            who=anyone,
            tag=tags,
            site=maybe(sites),
            is_cut=st.booleans(),
            volume=volumes,
            wood=species,
            at=places,
        )
        def record(self, who, tag, site, is_cut, volume, wood, at):
            parent = self.name("S") if is_cut and tag != "S" else None
            cells = (self.name(tag), self.name(site), parent, volume, wood, *(at or (None, None)))
            row = ",".join(str(cell or "") for cell in cells)
            self.load(who, "logs", "tag,site,parent,volume,species,latitude,longitude", row)

        def load(self, who, kind, *rows):
            sheet = {"file": ("file.csv", "\n".join(rows))}
            if (made := self.call(who, "POST", "imports", data={"kind": kind}, files=sheet)) and made["id"]:
                self.imports.append((made["id"], who))

        @rule(pick=picks)
        def undo_an_import(self, pick):
            number, who = self.picked(self.imports, pick)
            self.call(who, "POST", f"imports/{number}/undo")

        @rule(pick=picks, tag=tags)
        def record_an_end(self, pick, tag):
            if log := self.picked(self.own_logs(), pick):
                self.call(
                    "mill", "PATCH", "tag", json={"tag": f"Nordskog/{self.name(tag)}", "second_end": log}
                )

        @rule(pick=picks, action=st.sampled_from(["dismiss", "dismiss", "confirm", "reject"]))
        def review(self, pick, action):
            if log := self.picked(self.own_logs(), pick):
                chain = answer(trade.mill.get(f"/api/logs/{log}"))
                flag = self.picked(chain["flags"], pick) if action == "dismiss" else None
                about = (
                    {"face": flag["face"], "flag": flag["kind"]}
                    if flag
                    else {"face": chain["sightings"][-1]["face"]}
                )
                self.call("mill", "POST", "reviews", json={"action": action, "why": "w", **about})

        @rule(pick=picks, who=receivers, action=st.sampled_from(["accept", "accept", "refuse", "retract"]))
        def decide(self, pick, who, action):
            if proposal := self.picked(trade.proposals()[:3], pick):
                who = "north" if action == "retract" else who
                self.call(
                    who, "POST", f"proposals/{action}", json={"proposals": [proposal["id"]], "why": "w"}
                )

        @rule(
            who=anyone,
            names=st.tuples(st.just("site"), sites, st.sampled_from("ABC"))
            | st.tuples(st.just("delivery"), loads, st.sampled_from("DEF")),
            action=st.sampled_from(["rename", "merge"]),
        )
        def rename(self, who, names, action):
            kind, old, new = names
            self.call(
                who,
                "POST",
                f"{kind}/{action}",
                json={"name": self.name(old), "to": self.name(new), "why": "w"},
            )

        @invariant()
        def answers_equal_a_rebuild(self):
            assert trade.desk.outdated() == {}

        def teardown(self):
            for who in ("mill", *PARTIES):
                trade.answers(getattr(trade, who))
            for card in answer(trade.mill.get("/api/search?limit=1000"))["items"]:
                seen.update([card["origin_grade"], *(flag["kind"] for flag in card["flags"])])

    run_state_machine_as_test(
        Custody,
        settings=settings(
            max_examples=EXAMPLES,
            stateful_step_count=50,
            derandomize="STATE_MACHINE_EXAMPLES" not in os.environ,
            deadline=None,
            database=None,
            phases=[Phase.generate],  # a run cannot be replayed, since the runs share a database
            suppress_health_check=list(HealthCheck),
        ),
    )
    steps = ("photos", "imports", "amend", "withdraw", "reviews", "accept", "rename", "approve", "undo")
    assert all(done[step] for step in steps), done
    assert len(seen) > 7, seen
    assert answer(trade.mill.get("/api/audit"))["problems"] == []
