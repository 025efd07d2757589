"""An hour of a sorting line, with simulated photos of both ends, restarts, and office work beside it.

The scanner is the guide's client, and never waits for one log before it sends the next. It exits with 1
unless each log has one final answer, none is linked wrongly, and the office's copies equal endgrain's.
"""

import itertools
import json
import os
import random
import runpy
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Event, Thread

import httpx
import numpy as np
import typer
from homes import fresh_system

from endgrain.backlog.waiting import unfinished_counts
from endgrain.basics.domain import Stage
from endgrain.cli.output import print_json
from endgrain.custody.answers.results import photos_numbered
from endgrain.db.actors import Actor
from endgrain.imaging.metadata import Capture
from endgrain.ingest.intake import receive
from endgrain.ingest.origin import Origin
from endgrain.queues.steps import Urgency
from endgrain.running.patience import patiently
from endgrain.simulate.chain import log_photos
from erp import Erp
from harness import User, eventually, write_cameras
from trade import NORTH, SOUTH, plot

ask = runpy.run_path(str(Path(__file__).parents[1] / "docs" / "guides" / "scanner.py"))["ask"]

SUPPLIER, LOAD, COUNTER, LATE_EVERY, REPEAT_EVERY = "Nordskog", 100, 1000, 50, 10
RESTARTS = ("vision", "api", "matcher", "ingest", "redis", "postgres", "minio")
VOLUME_M3 = 0.25


def write_photos(folder: Path, logs: int, seed: int) -> None:
    """Every fifth log has no forest photo. A top is the end of another simulated tree."""
    folder.mkdir(parents=True, exist_ok=True)
    for log in range(logs):
        if not (folder / f"{log}-top.jpg").exists():
            for stage, data in log_photos(seed, log, (Stage.FOREST, Stage.SAWMILL)):
                (folder / f"{log}-{'forest' if stage is Stage.FOREST else 'butt'}.jpg").write_bytes(data)
            (folder / f"{log}-top.jpg").write_bytes(next(log_photos(seed + 1, log, [Stage.SAWMILL]))[1])


class Hook(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        notice = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if notice["id"] not in self.server.seen:
            self.server.seen[notice["id"]] = notice["photo_id"]
            self.server.erp.take(notice["changes"])
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


class Mill:
    def __init__(self, user: User, folder: Path, logs: int, seed: int) -> None:
        self.user, self.folder, self.logs, self.chance = user, folder, logs, random.Random(seed)
        write_cameras(user.home, infeed={})
        eventually(lambda: user.status()["cameras"])
        user.run("org", "add", SUPPLIER)
        self.api, self.backend = user.status()["api_url"], user.system().connect()
        self.line_token, token = (
            user.run("token", "create", role, "--role", role).stdout.strip() for role in ("camera", "manager")
        )
        self.office = httpx.Client(
            base_url=self.api, headers={"Authorization": f"Bearer {token}"}, timeout=120
        )
        self.forest_photos: dict[int, int] = {}
        self.forest_ids: dict[int, list[str | None]] = {}
        self.answers: dict[int, list[dict]] = {}
        self.delays: dict[int, tuple[float, float]] = {}
        self.outages: list[tuple[float, float]] = []
        self.done_in_office, self.ending = Counter(), Event()

    def call(self, method: str, path: str, **options: object) -> httpx.Response:
        """As a clerk would, it tries again after an outage."""
        while True:
            with suppress(httpx.TransportError):
                reply = self.office.request(method, f"/api/{path}", **options)
                if reply.status_code != 503:
                    return reply if reply.status_code == 409 else reply.raise_for_status()
            time.sleep(0.5)

    def prepare(self) -> None:
        for load in range(-(-self.logs // LOAD)):
            site, tags = self.site_of(load * LOAD), range(load * LOAD, min(self.logs, (load + 1) * LOAD))
            self.call("PATCH", "site", json={"name": site, "plot": plot(NORTH), "organisation": SUPPLIER})
            papers = {"name": f"D-{load}", "site": site, "declared": [{"tag": str(tag)} for tag in tags]}
            self.call("PATCH", "delivery", json=papers | {"organisation": SUPPLIER})
        for log in range(self.logs):
            if log % LATE_EVERY:
                self.send_forest_photo(log)
        photo_ids = list(self.forest_photos.values())
        list(unfinished_counts(self.backend, photo_ids))
        with self.backend.database.snapshot() as connection:
            for log, photo in zip(self.forest_photos, photos_numbered(connection, photo_ids), strict=True):
                self.forest_ids[log] = [face.log for face in photo.faces]

    def site_of(self, log: int) -> str:
        return f"Stand {log // (3 * LOAD)}"

    def send_forest_photo(self, log: int) -> None:
        if (path := self.folder / f"{log}-forest.jpg").exists():
            claims = {"site": self.site_of(log), "tag": str(log), "device": Capture(None, *NORTH)}
            forester = self.backend.acting_as(Actor("forester", SUPPLIER))
            origin = Origin(Stage.FOREST, urgency=Urgency.BULK, **claims)
            self.forest_photos[log] = patiently(
                lambda: receive(forester, path.read_bytes(), path.name, origin), 120
            )

    def scan(self, log: int, due: float) -> None:
        facts = {"camera": "infeed", "number": str(log % COUNTER), "delivery": f"D-{log // LOAD}"}
        facts |= {"length_cm": "430", "diameter_mm": "270", "volume_m3": str(VOLUME_M3)}
        ends = [self.folder / f"{log}-{end}.jpg" for end in ("butt", "top")]
        answers = [ask(self.api, self.line_token, facts, ends)]
        self.delays[log] = due, time.monotonic()
        if log % REPEAT_EVERY == 0:
            answers.append(ask(self.api, self.line_token, facts, ends))
        self.answers[log] = answers

    def run_line(self, pause: float) -> None:
        began, scans = time.monotonic(), []
        with ThreadPoolExecutor(200) as scanner:
            for log in range(self.logs):
                time.sleep(max(0, began + log * pause - time.monotonic()))
                scans.append(scanner.submit(self.scan, log, began + log * pause))
        for each in scans:
            each.result()

    def restart_each(self, pause: float) -> None:
        """An outage lasts until a log that came after the kill has its answer."""
        for name in RESTARTS:
            if self.ending.wait(pause):
                return
            for service, pid in self.user.pids().items():
                if pid and service.startswith(name):
                    os.kill(pid, signal.SIGKILL)
            killed = time.monotonic()
            while not self.ending.wait(0.05) and all(due < killed for due, _ in list(self.delays.values())):
                pass
            self.outages.append((killed, time.monotonic()))

    def follow(self, erp: Erp, pause: float) -> None:
        while not self.ending.wait(pause):
            with suppress(httpx.HTTPError):
                erp.catch_up()

    def work_in_office(self, pause: float) -> None:
        tasks = (
            *(self.move_plot, self.change_record, self.withdraw, self.reject_link),
            *(self.send_late_photos, self.read_totals, self.take_dossier),
        )
        for task in itertools.cycle(tasks):
            if self.ending.wait(pause):
                return
            if traced := [log for log, own in list(self.answers.items()) if own[0]["sites"]]:
                task(self.chance.choice(traced))
                self.done_in_office[task.__name__] += 1

    def move_plot(self, log: int) -> None:
        for position in (SOUTH, NORTH):
            self.call(
                "PATCH", "site", json={"name": f"{SUPPLIER}/{self.site_of(log)}", "plot": plot(position)}
            )

    def change_record(self, log: int) -> None:
        self.call("PATCH", "tag", json={"tag": f"{SUPPLIER}/{log}", "species": "spruce", "volume_m3": 0.26})

    def withdraw(self, log: int) -> None:
        for action in ("withdraw", "restore")[: self.chance.randint(1, 2)]:
            self.call("POST", f"photos/{self.forest_photos[log]}/{action}", json={"why": "a check"})

    def reject_link(self, log: int) -> None:
        face = self.call("GET", f"photos/{self.answers[log][0]['photos'][0]}").json()["faces"][0]["face"]
        made = self.call("POST", "reviews", json={"action": "reject", "face": face, "why": "a check"})
        if made.is_success and self.chance.random() < 0.5:
            self.call("POST", f"reviews/{made.json()['id']}/undo", json={"why": "it was right"})

    def send_late_photos(self, _: int) -> None:
        for log in list(self.answers):
            if log not in self.forest_photos:
                self.send_forest_photo(log)

    def read_totals(self, _: int) -> None:
        self.call("GET", "totals")

    def take_dossier(self, log: int) -> None:
        self.call("GET", "dossier", params={"log": self.answers[log][0]["log"]})

    def faults(self, copies: dict[str, Erp]) -> dict[str, int]:
        final = {log: own[0] for log, own in self.answers.items()}
        stored = {each["id"]: each for each in copies["polled"].listed("/api/line/logs")}
        cards, whole = copies["polled"].tables["log"], Erp(self.office)
        whole.catch_up()  # for the volumes, species and records, which the list of logs does not give
        return {
            "logs_without_one_final_answer": sum(
                any(each != stored.get(own[0]["id"]) or each["number"] != str(log % COUNTER) for each in own)
                for log, own in self.answers.items()
            ),
            "answers_beyond_one_a_log": len(stored) - self.logs,
            "received_ids_that_changed": sum(
                (cards.get(each["log"], {}).get("line") or {}).get("id") != each["id"]
                for each in final.values()
                if each["log"]
            ),
            "answers_with_another_logs_origin": sum(
                each["log"] not in self.forest_ids.get(log, ())
                for log, each in final.items()
                if each["origin_grade"] not in ("none", "recorded")
            ),
            "wrong_links": sum(
                bool({*cards.get(end, {}).get("tags", ())} - {f"{SUPPLIER}/{log}"})
                or cards.get(end, {}).get("sightings", 0) > 2
                for log, each in final.items()
                for end in (each["log"], each["other_end"])
            ),
            **{
                f"differences_in_the_{name}_copy": len(erp.differences()) + (erp.tables != whole.tables)
                for name, erp in copies.items()
            },
        }

    def delay_seconds(self) -> dict[str, dict[str, float]]:
        """From the moment when the log came to its final answer."""
        spans = list(self.delays.values())
        calm = [
            (due, end)
            for due, end in spans
            if all(end < since or due > until for since, until in self.outages)
        ]
        return {
            name: {"logs": len(own)}
            | {
                f"p{rank}": round(float(np.percentile([b - a for a, b in own], rank)), 2)
                for rank in (50, 99, 100)
            }
            for name, own in (("all", spans), ("between_restarts", calm))
        }


def main(folder: Path, logs: int = 1800, faster: float = 1, seed: int = 41) -> None:
    """`folder` keeps the photos between runs. The line and the office all run so many times `faster`."""
    write_photos(folder, logs, seed)
    hook = HTTPServer(("127.0.0.1", 0), Hook)
    settings = {
        "webhook_url": f"http://127.0.0.1:{hook.server_port}/",
        "webhook_secret": "the office's secret",
    }
    with fresh_system(**settings) as (user, _), ThreadPoolExecutor() as beside:
        mill = Mill(user, folder, logs, seed)
        copies = {"polled": Erp(mill.office), "notified": Erp(mill.office)}
        hook.seen, hook.erp = {}, copies["notified"]
        Thread(target=hook.serve_forever, daemon=True).start()
        mill.prepare()
        pause = 2 / faster
        others = [
            beside.submit(mill.restart_each, logs * pause / (len(RESTARTS) + 2)),
            beside.submit(mill.follow, copies["polled"], 10 / faster),
            beside.submit(mill.work_in_office, 30 / faster),
        ]
        try:
            mill.run_line(pause)
        finally:
            mill.ending.set()
        errors = [repr(error) for each in others if (error := each.exception())]
        eventually(lambda: user.status()["pending"] == 0, 300, 1)
        copies["polled"].catch_up()
        eventually(lambda: copies["notified"].after >= copies["polled"].after, 300)
        faults, answers = mill.faults(copies), [own[0] for own in mill.answers.values()]
        verified, _ = user.start("verify", "--json").communicate()  # it exits with 1 if it finds any
        problems = json.loads(verified)["problems"]
        faults |= {"problems_that_verify_finds": len(problems), "errors_beside_the_line": len(errors)}
        print_json(
            {
                "logs": logs,
                "seconds_between_logs": pause,
                **faults,
                "first_errors": [*errors, *problems][:10],
                "delay_seconds": mill.delay_seconds(),
                "outage_seconds": {
                    n: round(b - a, 1) for n, (a, b) in zip(RESTARTS, mill.outages, strict=False)
                },
                "grades_told": Counter(each["problem"] or each["origin_grade"] for each in answers),
                "received": mill.call("GET", "totals").json()["total"]["received"],
                "rows_in_the_copy": {kind: len(table) for kind, table in copies["polled"].tables.items()},
                "notices": Counter(
                    "with a photo" if each else "changes alone" for each in list(hook.seen.values())
                ),
                "office_work": mill.done_in_office,
            }
        )
    raise typer.Exit(any(faults.values()))


if __name__ == "__main__":
    typer.run(main)
