"""Searching the gallery for a photo's faces, and linking what is found."""

from collections.abc import Mapping
from dataclasses import asdict

from sqlalchemy import Connection, insert, select, update

from endgrain.backend import Backend
from endgrain.custody.calibrations import current_calibration
from endgrain.custody.regroup import regroup
from endgrain.db.locks import Lock, hold
from endgrain.db.tables import faces, findings, photos, templates
from endgrain.matcher.index import StoredGallery, open_gallery
from endgrain.matching.gallery import Search
from endgrain.matching.policy import Policy
from endgrain.pipelines import Pipeline
from endgrain.queues.steps import Step


class Matcher:
    """Each face is searched among earlier positions only.

    So every pair is compared once, by its later face, whichever matcher takes it and whenever.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._stored: StoredGallery | None = None

    def stored(self, pipeline: Pipeline) -> StoredGallery:
        """Opened on first use, which is after the fork."""
        if self._stored is None or self._stored.version != pipeline.version:
            self._stored = open_gallery(
                self._backend.database, pipeline, self._backend.settings.home / "index"
            )
        return self._stored

    def match(self, connection: Connection, photo_id: int) -> Step | None:
        pipeline = self._backend.in_service.pipeline(connection)
        own = connection.execute(
            select(*templates.c["position", "face_id", "data"])
            .select_from(templates.join(faces).join(photos))
            .where(photos.c.id == photo_id, photos.c.version == pipeline.version)
            .where(faces.c.matchable, templates.c.version == pipeline.version)
        ).all()
        if not own:
            return Step.SEGMENT  # the models changed while the photo was on its way
        positions, stored = {row.position for row in own}, self.stored(pipeline)
        gallery = stored.up_to(connection, max(positions), self._backend.settings.task_seconds / 20)
        if gallery is None:
            return Step.MATCH  # a large index loads over many tasks, so that none meets its time limit
        policy = self.policy(connection, pipeline)
        searches = {
            row.face_id: gallery.search(row.position, bytes(row.data), policy, positions) for row in own
        }
        found = {
            key
            for search in searches.values()
            for each in search.findings
            for key in (each.first, each.second)
        }
        face_at = stored.faces_at(connection, found)
        hold(connection, Lock.GROUPING)
        for face_id, search in searches.items():
            _record(connection, face_id, search, face_at, pipeline.version)
        regroup(connection, {*searches, *face_at.values()})
        return None

    def policy(self, connection: Connection, pipeline: Pipeline) -> Policy:
        calibration = current_calibration(connection, pipeline.version) or pipeline.method.calibration
        return Policy(self._backend.settings.wrong_link_chance, calibration)


def _record(
    connection: Connection, face_id: int, search: Search, face_at: Mapping[int, int], version: str
) -> None:
    connection.execute(
        update(faces)
        .where(faces.c.id == face_id)
        .values(searched_version=version, best_score=float(search.best_score))
    )
    for finding in search.findings:
        first, second = sorted((face_at[finding.first], face_at[finding.second]))
        connection.execute(
            insert(findings).values(
                first_face_id=first,
                second_face_id=second,
                version=version,
                verdict=finding.verdict,
                gallery_size=search.gallery_size,
                **asdict(finding.evidence),
            )
        )
