import itertools
import json
from collections import Counter
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest
from anyio.from_thread import start_blocking_portal
from fastapi.testclient import TestClient
from sqlalchemy import insert, select, update
from typer.testing import CliRunner

from endgrain.access.tokens import NewToken, create_token
from endgrain.basics.domain import PhotoStatus, Stage
from endgrain.cli.app import app
from endgrain.console.service import create_app
from endgrain.custody.answers.log_chain import chain_of
from endgrain.custody.answers.papers import delivery_named
from endgrain.custody.answers.reconcile import reconcile
from endgrain.custody.answers.search import LogFilter, search_logs
from endgrain.custody.changes.publishing import publish, untold_changes
from endgrain.custody.common.words import ImportKind
from endgrain.custody.formats.reading import Options
from endgrain.custody.imports.importing import import_file
from endgrain.custody.linking import review
from endgrain.custody.linking.names import face_numbered
from endgrain.custody.linking.rebuilding import miscounted_sites, outdated_logs
from endgrain.custody.linking.regroup import regroup
from endgrain.custody.linking.settling import writing
from endgrain.custody.reports.accounts import accounting, outdated_accounts
from endgrain.db.locks import Lock, hold
from endgrain.db.tables import faces, findings, photos
from endgrain.ingest.intake import receive
from endgrain.ingest.origin import Origin
from endgrain.local.system import System
from endgrain.queues import jobs
from endgrain.servers.backend import Backend
from endgrain.servers.storage import Shelf
from endgrain.vision.version import TEMPLATE_VERSION as VERSION
from harness import plain_picture
from job_worker import working
from trade import Trade


def _finding(first, second, verdict, copy, is_mirrored=False):
    pair = {"first_face_id": first, "second_face_id": second, "version": VERSION, "gallery_size": 1}
    evidence = {
        "basis": "surface",
        "relation": "mirrored" if is_mirrored else "same_cut",
        "measures": {"copy": copy},
    }
    return pair | evidence | {"verdict": verdict, "score": 30 if verdict == "match" else 6}


class Desk:
    """Real servers and real records, with the test saying which faces look alike in place of the models."""

    def __init__(self, backend):
        self.backend, self.database = backend, backend.database
        self._unnamed = Counter()
        self.worker = ExitStack()
        """Closing it stops the worker that does the API's jobs."""
        self._pictures = (
            plain_picture(shade, compress_level=level)
            for level, shade in itertools.product((1, 0), range(256))
        )

    def picture(self) -> bytes:
        return next(self._pictures)

    def see(
        self,
        stage,
        like=(),
        maybe=(),
        copy=0,
        day=None,
        data=None,
        name="photo.png",
        faces_in_it=1,
        **claims,
    ) -> int:
        """Send a photo whose first face matches the faces `like`, and weakly resembles `maybe`."""
        data = data or self.picture()
        if day is not None:
            claims["taken_at"] = datetime(2026, 3, 1, 12, tzinfo=UTC) + timedelta(days=day)
        photo_id = receive(self.backend, data, name, Origin(Stage(stage), **claims))
        alike = [*((face, "match", copy) for face in like), *((face, "review", copy) for face in maybe)]
        return self.read(photo_id, [alike, *[()] * (faces_in_it - 1)])[0]

    def read(self, photo_id, alike_by_face, join=None, outlines=None, problems=None) -> list[int]:
        """Do the workers' part. Each face has a list of (other face, verdict, is a copy, is mirrored)."""
        from endgrain.vision.faces import Face
        from endgrain.vision_worker.storing import ReadPhoto, record_faces

        with self.database.transaction() as connection:
            photo = connection.execute(select(photos).where(photos.c.id == photo_id)).one()
            own = select(faces.c.id).where(faces.c.photo_id == (photo.duplicate_of or photo_id))
            if not photo.duplicate_of:
                hold(connection, Lock.GROUPING)
                outline = [[0, 0], [40, 0], [40, 40]]
                geometry = json.dumps({"outline": outline, "of": photo.sha256})
                patch = plain_picture(photo_id % 256, format="JPEG", comment=geometry)
                self.backend.store.put(Shelf.PATCHES, patch)
                found = [Face(each, 1.0, (), patch) for each in outlines or [outline] * len(alike_by_face)]
                for number, problem in (problems or {}).items():
                    found[number] = Face(
                        outlines[number], 1.0, (problem,), None if problem.blocking else patch
                    )
                record_faces(connection, [ReadPhoto(photo, found, None, {patch: b"template"})], VERSION)
                connection.execute(
                    update(faces).where(faces.c.photo_id == photo_id).values(searched_version=VERSION)
                )
            face_ids = connection.scalars(own.order_by(faces.c.number)).all()
            if not photo.duplicate_of:
                for face, alike in zip(face_ids, alike_by_face, strict=True):
                    for other, *found in alike:
                        connection.execute(insert(findings).values(_finding(other, face, *found)))
                if not (join and join(connection, face_ids)):
                    regroup(connection, face_ids)
                jobs.finish(connection, [photo_id], PhotoStatus.DONE)
        return face_ids

    def ask(self, question, *arguments, **options):
        publish(self.database)  # often, so that a change which no trigger notes is left behind
        with accounting(self.database) as connection:
            return question(connection, *arguments, **options)

    def change(self, action, *arguments):
        with writing(self.database, "manager") as connection:
            return action(connection, *arguments)

    def outdated(self):
        with accounting(self.database) as connection:
            others = [*miscounted_sites(connection), *outdated_accounts(connection)]
            logs = outdated_logs(connection)
        return logs | dict.fromkeys([*others, *untold_changes(self.database)])

    def log(self, face) -> str:
        return self.ask(face_numbered, face).row.log

    def verdict(self, face) -> str:
        return self.ask(face_numbered, face).row.verdict

    def story(self, face):
        return self.ask(chain_of, self.log(face))

    def flags(self, face) -> set[str]:
        return {flag.kind for flag in self.story(face).flags if not flag.dismissed_by}

    def found(self, **wanted) -> list[str]:
        return [card.log for card in self.ask(search_logs, LogFilter(**wanted), limit=1000).items]

    def rule(self, action, face, **asked):
        return self.change(
            review.rule, review.Ruling(action=action, face=face, why="checked", **asked), "manager"
        )

    def undo(self, done):
        return self.change(review.undo, done.id, "manager", "a mistake")

    def load(self, kind, text, name="file.csv", site=None, dry_run=False, **options):
        data = text if isinstance(text, bytes) else text.encode()
        return import_file(
            self.database, ImportKind(kind), data, name, "manager", Options(site, **options), dry_run=dry_run
        )

    def reconciled(self, name):
        return self.ask(lambda connection: reconcile(connection, [delivery_named(connection, name)])[0])

    def token(self, role, name=None, **options):
        """Left out, the name is the role's, with a number from the second on."""
        if name is None:
            self._unnamed[role] += 1
            name = f"{role} {self._unnamed[role]}".removesuffix(" 1")
        return self.change(create_token, NewToken(name=name, role=role, **options))


@pytest.fixture
def desk(migrated_servers):
    backend = Backend(migrated_servers.model_copy(update={"patience_seconds": 2}))
    backend.prepare()
    desk = Desk(backend)
    with desk.worker:
        desk.worker.enter_context(working(backend))
        yield desk
    try:
        assert desk.outdated() == {}, "every test also holds the stored answers to a rebuild"
    finally:
        backend.database.engine.dispose()


@pytest.fixture
def client(desk):
    """Makes a client of the API and console, with a new token of a role or with none."""
    app = create_app(desk.backend)

    def make(role=None, **options):
        headers = {"Authorization": f"Bearer {desk.token(role, **options).secret}"} if role else {}
        made = TestClient(app, headers=headers, follow_redirects=False)
        made.portal = portal  # one event loop for all requests, as in a server, or they could not take turns
        return made

    with start_blocking_portal() as portal:
        yield make


@pytest.fixture
def trade(desk, client):
    return Trade(desk, client)


@pytest.fixture
def run(desk, monkeypatch):
    """Runs a command in this process, on the desk's database."""
    monkeypatch.setenv("ENDGRAIN_HOME", str(desk.backend.settings.home))
    monkeypatch.setattr(System, "connect", lambda _: desk.backend)

    def run(*arguments, status=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        if "--json" in arguments:
            return [json.loads(line) for line in result.stdout.splitlines()]
        return " ".join(result.output.split())

    return run
