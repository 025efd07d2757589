"""Ranking a face in every part of the gallery at once. The first part's matcher asks the others."""

from contextlib import suppress

from pydantic import BaseModel, ConfigDict, TypeAdapter
from sqlalchemy import Connection

from endgrain.basics.errors import ServerUnavailable
from endgrain.matcher.archive import Archive
from endgrain.matcher.blocks import Blocks, Part, StillLoading
from endgrain.matcher.stored import Stored
from endgrain.matching.method import KeyRange, Rankings
from endgrain.matching.search import merged
from endgrain.pipelines import Pipeline
from endgrain.queues.steps import Step, questions_for
from endgrain.servers.backend import Backend

TASK = "rank"
LOADING_SHARE = 1 / 20
"""Of a task's time limit."""
FACE_SECONDS = 10
"""How long a part may take for a face, before it counts as cut off. It needs well under one."""

_ANSWER: TypeAdapter[Rankings | None] = TypeAdapter(Rankings | None)


class Question(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    version: str
    parts: int
    first_live: int
    template: bytes
    scope: KeyRange


class Parts:
    def __init__(self, backend: Backend, part: int) -> None:
        self._backend, self._part = backend, part
        self._blocks: dict[tuple[str, int], Blocks] = {}

    def rank(self, connection: Connection, pipeline: Pipeline, question: Question) -> Rankings:
        """From every part or from none: raises `StillLoading` or `ServerUnavailable`."""
        seconds = min(FACE_SECONDS, self._backend.settings.task_seconds / 2)
        replies = [
            self._backend.broker.post(
                TASK, questions_for(Step.MATCH, part), [question.model_dump_json()], seconds
            )
            for part in range(2, question.parts + 1)
        ]
        answers = [self._own(connection, pipeline, question)]
        for reply in replies:
            if not (said := reply()):
                raise ServerUnavailable("A part of the gallery could not be searched. See its matcher's log.")
            if (answer := _ANSWER.validate_json(said)) is None:
                raise StillLoading
            answers.append(answer)
        return merged(answers)

    def answer(self, asked: str) -> bytes:
        """`null` while this part is not ready."""
        question, ranked = Question.model_validate_json(asked), None
        with self._backend.database.connect() as connection, suppress(StillLoading):
            pipeline = self._backend.in_service.pipeline(connection)
            if pipeline.version == question.version:
                ranked = self._own(connection, pipeline, question)
        return _ANSWER.dump_json(ranked)

    def _own(self, connection: Connection, pipeline: Pipeline, question: Question) -> Rankings:
        settings, method = self._backend.settings, pipeline.method
        if (held := (question.version, question.parts)) not in self._blocks:
            part, folder = Part(self._part, question.parts), settings.home / "index"
            self._blocks = {held: Blocks(method, part, folder, Archive(self._backend))}
        stored, seconds = Stored(connection, question.version), LOADING_SHARE * settings.task_seconds
        query = method.open(question.template)
        return self._blocks[held].rank(stored, query, question.scope, question.first_live, seconds)
