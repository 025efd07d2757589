"""Searching the gallery for a photo's faces, and linking what is found."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import cached_property

from sqlalchemy import Connection, insert, select, update

from endgrain.backend import Backend
from endgrain.custody.calibrations import current_calibration
from endgrain.custody.regroup import regroup
from endgrain.db.locks import Lock, hold
from endgrain.db.tables import faces, findings, templates
from endgrain.matcher.index import GalleryCache
from endgrain.matching.gallery import Search
from endgrain.matching.policy import Policy
from endgrain.queues.steps import Step
from endgrain.vision import version


class Matcher:
    """Each face is searched among earlier positions only.

    So every pair is compared once, by its later face, whichever matcher takes it and whenever.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    @cached_property
    def cache(self) -> GalleryCache:
        """Built on first use, which is after the fork."""
        return GalleryCache(self._backend.database, self._backend.settings.home / "index")

    def match(self, connection: Connection, photo_id: int) -> Step | None:
        own = connection.execute(
            select(templates)
            .join_from(templates, faces)
            .where(
                faces.c.photo_id == photo_id,
                faces.c.matchable,
                templates.c.version == version.TEMPLATE_VERSION,
            )
        ).all()
        positions = {row.position for row in own}
        gallery = self.cache.up_to(connection, max(positions), self._backend.settings.task_seconds / 20)
        if gallery is None:
            return Step.MATCH  # a large index loads over many tasks, so that none meets its time limit
        policy = self.policy(connection)
        searches = {row.face_id: gallery.search(row.position, row.data, policy, positions) for row in own}
        found = {
            key
            for search in searches.values()
            for each in search.findings
            for key in (each.first, each.second)
        }
        face_at = self.cache.faces_at(connection, found)
        hold(connection, Lock.GROUPING)
        for face_id, search in searches.items():
            _record(connection, face_id, search, face_at)
        regroup(connection, {*searches, *face_at.values()})
        return None

    def policy(self, connection: Connection) -> Policy:
        chance, calibration = self._backend.settings.wrong_link_chance, current_calibration(connection)
        if calibration is None:
            return Policy(wrong_link_chance=chance)
        return Policy(wrong_link_chance=chance, calibration=calibration)


def _record(connection: Connection, face_id: int, search: Search, face_at: Mapping[int, int]) -> None:
    connection.execute(
        update(faces)
        .where(faces.c.id == face_id)
        .values(searched_version=version.TEMPLATE_VERSION, best_score=float(search.best_score))
    )
    for finding in search.findings:
        first, second = sorted((face_at[finding.first], face_at[finding.second]))
        connection.execute(
            insert(findings).values(
                first_face_id=first,
                second_face_id=second,
                version=version.TEMPLATE_VERSION,
                verdict=finding.verdict,
                gallery_size=search.gallery_size,
                **asdict(finding.evidence),
            )
        )
