"""A flag, the evidence that it holds, and the sentence that is made of that when it is shown."""

import hashlib
from collections.abc import Callable, Iterable
from datetime import date
from enum import StrEnum

from pydantic import BaseModel, ConfigDict, Field, computed_field

from endgrain.basics.domain import Stage
from endgrain.basics.text import N_, _
from endgrain.custody.common.words import FlagKind


class Cause(StrEnum):
    """A kind of flag has one cause or several."""

    NO_FOREST_PHOTO = "no_forest_photo"
    CLAIMED_TWICE = "claimed_twice"
    RECEIVED_TWICE = "received_twice"
    PHOTO_OUTSIDE = "photo_outside"
    RECORD_OUTSIDE = "record_outside"
    DATED_AFTER = "dated_after"
    SAME_FILE = "same_file"
    SAME_PICTURE = "same_picture"
    TYPED_POSITION = "typed_position"
    TYPED_TIME = "typed_time"
    MORE_THAN_PARENT = "more_than_parent"
    OTHER_THAN_PARENT = "other_than_parent"
    OWN_LEAF = "own_leaf"
    SITES_LEAF = "sites_leaf"
    TAGGED_TWICE = "tagged_twice"
    PLACED_TWICE = "placed_twice"
    HOST_WITHDREW = "host_withdrew"
    CORRECTED_LATE = "corrected_late"
    STUMP_OUTSIDE = "stump_outside"
    STUMP_NAMES_OTHER = "stump_names_other"
    TRACED_APART = "traced_apart"
    TOO_MUCH_FOR_SIZE = "too_much_for_size"


# A dismissal from release 0.2.0 holds one of these sentences as its evidence, so their English must stay.
SENTENCES: dict[Cause, tuple[FlagKind, str]] = {
    Cause.NO_FOREST_PHOTO: (
        FlagKind.NO_ORIGIN,
        N_("First seen at the %(stage)s stage. No forest photo matches it."),
    ),
    Cause.CLAIMED_TWICE: (FlagKind.TWO_SITES, N_("This end is claimed by %(sites)s.")),
    Cause.RECEIVED_TWICE: (FlagKind.TWO_DELIVERIES, N_("This end was received in %(deliveries)s.")),
    Cause.PHOTO_OUTSIDE: (
        FlagKind.OUTSIDE_PLOT,
        N_("The forest photo was taken %(distance)s outside the plot of %(sites)s."),
    ),
    Cause.RECORD_OUTSIDE: (
        FlagKind.OUTSIDE_PLOT,
        N_("By its record, %(tag)s was cut %(distance)s outside the plot of %(sites)s."),
    ),
    Cause.DATED_AFTER: (
        FlagKind.OUT_OF_ORDER,
        N_("The %(stage)s photo is dated %(day)s, after the %(other_stage)s photo of %(other_day)s."),
    ),
    Cause.SAME_FILE: (
        FlagKind.REUSED_PHOTO,
        N_("The %(stage)s photo is the same file as the %(other_stage)s photo %(photo)s."),
    ),
    Cause.SAME_PICTURE: (
        FlagKind.REUSED_PHOTO,
        N_("The %(stage)s photo is the same picture as the %(other_stage)s photo %(photo)s."),
    ),
    Cause.TYPED_POSITION: (
        FlagKind.CONTRADICTS_FILE,
        N_("The position given for the %(stage)s photo is %(distance)s from that in its file."),
    ),
    Cause.TYPED_TIME: (
        FlagKind.CONTRADICTS_FILE,
        N_("The %(stage)s photo is said to be from %(day)s, and its file says %(other_day)s."),
    ),
    Cause.MORE_THAN_PARENT: (
        FlagKind.EXCEEDS_PARENT,
        N_("%(tag)s held %(limit_m3).3g m³, and its logs hold %(volume_m3).3g."),
    ),
    Cause.OTHER_THAN_PARENT: (
        FlagKind.UNLIKE_PARENT,
        N_("%(tag)s is %(species)s, and was cut from %(other_tag)s, which is %(declared)s."),
    ),
    Cause.OWN_LEAF: (
        FlagKind.UNLIKE_LEAF,
        N_("A leaf of this log is %(species)s, and the papers declare %(declared)s."),
    ),
    Cause.SITES_LEAF: (
        FlagKind.UNLIKE_LEAF,
        N_("A leaf of its site is %(species)s, and the papers declare %(declared)s."),
    ),
    Cause.TAGGED_TWICE: (
        FlagKind.TWO_TAGS,
        N_("This end has the tags %(tags)s, and no record says that one was cut from the other."),
    ),
    Cause.PLACED_TWICE: (
        FlagKind.TWO_POSITIONS,
        N_("Its forest photo is the same picture as %(photo)s, whose position is %(distance)s away."),
    ),
    Cause.HOST_WITHDREW: (
        FlagKind.SENT_AGAIN,
        N_("The %(stage)s photo is the same picture as %(photo)s, which the host had withdrawn."),
    ),
    Cause.CORRECTED_LATE: (
        FlagKind.CHANGED_LATE,
        N_("Its sender corrected the forest photo %(photo)s after the log had been received."),
    ),
    Cause.STUMP_OUTSIDE: (
        FlagKind.STUMP_ELSEWHERE,
        N_("Its stump stands %(distance)s outside the plot of %(sites)s."),
    ),
    Cause.STUMP_NAMES_OTHER: (
        FlagKind.STUMP_ELSEWHERE,
        N_("Its stump was photographed at %(site)s, and it is said to come from %(other_sites)s."),
    ),
    Cause.TRACED_APART: (
        FlagKind.ENDS_APART,
        N_("The ends of this log or its stem are traced to %(sites)s."),
    ),
    Cause.TOO_MUCH_FOR_SIZE: (
        FlagKind.EXCEEDS_SIZE,
        N_("%(tag)s is declared as %(volume_m3).3g m³, and as measured it holds at most %(limit_m3).3g."),
    ),
}
WITHOUT_NAMES = {
    FlagKind.TWO_SITES: N_("This end is claimed twice: also for another site."),
    FlagKind.TWO_DELIVERIES: N_("This end was also received in another delivery."),
    FlagKind.UNLIKE_LEAF: N_("A leaf is not of the species that the papers declare."),
    FlagKind.REUSED_PHOTO: N_("One picture of it was sent for two stages."),
    FlagKind.TWO_POSITIONS: N_("One picture of it was sent with two positions."),
    FlagKind.SENT_AGAIN: N_("A picture of it that the host had withdrawn was sent again."),
    FlagKind.ENDS_APART: N_("Another end of this log or its stem is traced to another site."),
    FlagKind.STUMP_ELSEWHERE: N_("Its stump does not stand where it is said to come from."),
}
"""What is left to say of the flags that may name a rival's claim, to a reader who may not know of that."""


class FlagEvidence(BaseModel):
    """Each cause fills the fields that its sentence needs."""

    model_config = ConfigDict(frozen=True)

    cause: Cause
    faces: tuple[int, ...] = Field((), description="The sightings that are at fault, where single ones are")
    photo: str | None = None
    stages: tuple[Stage, ...] = ()
    days: tuple[date, ...] = ()
    sites: tuple[str, ...] = ()
    deliveries: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    species: tuple[str, ...] = ()
    declared: tuple[str, ...] = Field((), description="The species that it should have been")
    metres: float | None = None
    limit_m3: float | None = None
    volume_m3: float | None = None

    def covers(self, other: "FlagEvidence") -> bool:
        """Whether someone who has accepted this has accepted the other: nothing in it is new, or worse."""
        listed = ("faces", "sites", "deliveries", "tags", "species", "declared")
        return (
            (self.cause, self.stages, self.days) == (other.cause, other.stages, other.days)
            and all(set(getattr(other, name)) <= set(getattr(self, name)) for name in listed)
            and (other.metres or 0) <= (self.metres or 0)
            and (other.volume_m3 or 0) <= (self.volume_m3 or 0)
            and (other.limit_m3 or 0) >= (self.limit_m3 or 0)
        )

    def renamed(self, site: Callable[[str], str], delivery: Callable[[str], str]) -> "FlagEvidence":
        names = {"sites": tuple(map(site, self.sites)), "deliveries": tuple(map(delivery, self.deliveries))}
        return self.model_copy(update=names)

    def sentence(self, translate: Callable[[str], str] = str) -> str:
        """In English, unless it is told how to translate."""

        def listed(names: Iterable[str]) -> str:
            *others, last = sorted(names) or [""]
            pair = {"first": ", ".join(others), "last": last}
            return translate(N_("%(first)s and %(last)s")) % pair if others else last

        metres = self.metres or 0
        values: dict[str, object] = {
            **self.model_dump(include={"photo", "limit_m3", "volume_m3"}),
            **{name: listed(getattr(self, name)) for name in ("sites", "deliveries", "tags")},
            **{
                name: f" {translate(N_('or'))} ".join(getattr(self, name)) for name in ("species", "declared")
            },
            "distance": f"{metres / 1000:,.1f} km" if metres >= 1000 else f"{metres:.0f} m",
            "site": self.sites[:1] and self.sites[0],
            "other_sites": listed(self.sites[1:]),
        }
        for name, each in (("stage", map(translate, self.stages)), ("day", self.days), ("tag", self.tags)):
            values |= zip((name, f"other_{name}"), each, strict=False)
        return translate(SENTENCES[self.cause][1]) % values


class Flag(BaseModel):
    kind: FlagKind
    face: int
    """The sighting that raises it."""
    evidence: FlagEvidence | None = None
    """Null for a reader who may not know it."""
    dismissed_by: int | None = None
    """The review in which a person accepted it."""
    rests_on: set[int] = Field(set(), exclude=True)
    """The other faces that its evidence tells of."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def detail(self) -> str:
        if self.evidence:
            return self.evidence.sentence(_)
        return _(WITHOUT_NAMES.get(self.kind, N_("It concerns another organisation's photo or record.")))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def digest(self) -> str | None:
        """Of its evidence. Send it with a dismissal to dismiss only what you have seen."""
        if self.evidence is None:
            return None
        return hashlib.sha256(self.evidence.model_dump_json().encode()).hexdigest()[:16]

    def stored(self) -> dict[str, object]:
        return self.model_dump(mode="json", exclude={"detail", "digest"}, exclude_defaults=True)

    def without_evidence(self) -> "Flag":
        return self.model_copy(update={"evidence": None})
