"""A change that is sent twice acts once, and gets the same answer both times."""

import base64
import hashlib
from datetime import timedelta

from cryptography.fernet import Fernet
from sqlalchemy import delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from endgrain.db.custody_tables import submits
from endgrain.db.database import Database

KEPT_FOR, ABANDONED = timedelta(hours=24), timedelta(minutes=10)


class Submit:
    """`secret` is the same each time that it is sent. Only one who has it can read the answer."""

    def __init__(self, database: Database, secret: bytes) -> None:
        self._database = database
        self._this = submits.c.digest == (digest := hashlib.sha256(b"name" + secret).hexdigest())
        self._claim = insert(submits).values(digest=digest).on_conflict_do_nothing()
        self._cipher = Fernet(base64.urlsafe_b64encode(hashlib.sha256(b"key" + secret).digest()))

    def begin(self) -> bool:
        """False if it has been begun before."""
        with self._database.transaction() as connection:
            connection.execute(delete(submits).where(submits.c.begun_at < func.now() - KEPT_FOR))
            is_abandoned = submits.c.answer.is_(None) & (submits.c.begun_at < func.now() - ABANDONED)
            connection.execute(delete(submits).where(self._this, is_abandoned))
            return bool(connection.execute(self._claim).rowcount)

    def answer(self) -> bytes | None:
        with self._database.connect() as connection:
            sealed = connection.scalar(select(submits.c.answer).where(self._this))
        return sealed and self._cipher.decrypt(sealed)

    def end(self, answer: bytes | None) -> None:
        """With no answer it has failed, and may be sent again."""
        ended = (
            delete(submits) if answer is None else update(submits).values(answer=self._cipher.encrypt(answer))
        )
        with self._database.transaction() as connection:
            connection.execute(ended.where(self._this))
