"""The types of the rows that pass from one room to another. A test holds them to the tables."""

from datetime import datetime
from typing import Any, Protocol


class Claimed(Protocol):
    """What a photo was sent with, and what it says by itself."""

    name: str
    stage: str
    site: str | None
    delivery: str | None
    tag: str | None
    camera: str | None
    log_number: str | None
    organisation: str
    sender: str | None
    channel: str | None
    sha256: str | None
    erased_sha256: str | None
    suspect_of: int | None
    version: str | None
    captured_at: datetime | None
    utc_offset_seconds: int | None
    received_at: datetime
    announced_at: datetime | None
    latitude: float | None
    longitude: float | None
    own_time: str | None
    own_latitude: float | None
    own_longitude: float | None
    own_accuracy_m: float | None
    is_unread: bool
    is_withdrawn: bool
    withdrawn_by: str | None
    corrected_at: datetime | None
    corrected_by: str | None


class PhotoRow(Claimed, Protocol):
    id: int
    status: str
    reason: str | None
    duplicate_of: int | None
    batch_id: int | None
    millimetres_per_pixel: float | None
    correction: str | None


class FindingRow(Protocol):
    id: int
    first_face_id: int
    second_face_id: int
    version: str
    verdict: str
    score: float
    basis: str
    relation: str
    gallery_size: int
    measures: dict[str, float]


class ReviewRow(Protocol):
    id: int
    face_id: int
    joined_to: int | None
    apart_from: list[int]
    flag: str | None
    evidence: list[dict[str, Any]] | None
    decided_at: datetime


class SiteRow(Protocol):
    name: str
    plot: dict[str, Any] | None
    parcels: list[dict[str, Any]] | None
    area_ha: float | None
    margin_m: float | None
    organisation: str
    approved_by: str | None


class RouteRow(Protocol):
    """Of a delivery."""

    name: str
    receiver: str | None
    sent_from: str | None


class TaggedRow(Protocol):
    tag: str
    kind: str | None
    site: str | None
    parent: str | None
    species: str | None
    length_cm: float | None
    volume_m3: float | None
    measured_by: str | None
    first_end: int | None
    second_end: int | None
    latitude: float | None
    longitude: float | None
