"""What a signed statement says of itself. Reading it needs no server."""

import zipfile
from collections.abc import Iterator
from datetime import datetime
from typing import IO, Literal

from pydantic import BaseModel, Field, ValidationError

from endgrain.custody.proof.dossier.seal import BrokenSeal

LABEL = "version.json"
LARGEST = 1 << 16


class Version(BaseModel):
    id: int
    kind: Literal["month", "delivery"]
    name: str = Field(description="The month, or the delivery's name when it was signed")
    version: int
    signed_by: str
    signed_at: datetime
    why: str | None
    fingerprint: str = Field(description="The same in every download of this version")
    state: Literal["closed", "replaced", "reopened"]

    def __str__(self) -> str:
        return f"version {self.version}, signed by {self.signed_by} on {self.signed_at:%Y-%m-%d %H:%M %Z}"


class Label(Version):
    """Its state and its later facts are as they were at the download."""

    replaces: Version | None
    downloaded_at: datetime
    later_facts: int
    pictures_left_out: int

    def sentences(self) -> Iterator[tuple[str, bool]]:
        """Each with whether it is a warning."""
        yield f"It is the statement of {self.kind} {self.name}, {self}.", False
        yield f"Its fingerprint is {self.fingerprint}.", False
        if self.replaces:
            yield f"It replaces {self.replaces}, with the fingerprint {self.replaces.fingerprint}.", False
            yield f"The reason is: {self.why}", False
        day = self.downloaded_at.date()
        if self.state != "closed":
            yield f"When it was downloaded on {day}, it had been {self.state} and no longer stood.", True
        if self.later_facts:
            yield (
                f"Later facts that differed from it on {day}: {self.later_facts}. See later-facts.json.",
                True,
            )
        if self.pictures_left_out:
            yield f"Pictures that it lacks: {self.pictures_left_out}. See pictures-left-out.txt.", True


def label_of(file: IO[bytes]) -> Label | None:
    """None for a dossier that is no signed statement. Check the seal first."""
    try:
        with zipfile.ZipFile(file) as archive:
            if LABEL not in archive.namelist():
                return None
            with archive.open(LABEL) as label:
                return Label.model_validate_json(label.read(LARGEST))
    except (zipfile.BadZipFile, ValidationError):
        raise BrokenSeal("Its signature holds, but it cannot be read as a dossier.") from None
