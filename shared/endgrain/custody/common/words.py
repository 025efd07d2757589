"""Custody's vocabulary. It loads quickly, so that commands can be declared with it."""

import unicodedata
from enum import StrEnum
from typing import Annotated

from pydantic import AfterValidator, StringConstraints

from endgrain.basics.text import N_, OVERRIDES, as_shown, is_blank


def _storable(text: str) -> str:
    if any(unicodedata.category(char) == "Cs" or char == "\0" for char in text):
        raise ValueError("it holds a character that is not text")
    return _seen(OVERRIDES.sub("", text).strip())


def _one_line(text: str) -> str:
    if any(unicodedata.category(char) in ("Cc", "Cs") for char in text):
        raise ValueError("it holds a line break or another control character")
    return _seen(as_shown(text))


def _seen(text: str) -> str:
    if is_blank(text):
        raise ValueError("it holds nothing that can be seen")
    return text


Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), AfterValidator(_one_line)
]
Note = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000), AfterValidator(_storable)
]


class NameKind(StrEnum):
    """What an organisation owns the names of. A photo's claims have these names too."""

    SITE = "site"
    DELIVERY = "delivery"
    TAG = "tag"


class RecordKind(StrEnum):
    """What can be renamed, merged and deleted."""

    SITE = "site"
    DELIVERY = "delivery"


class Subject(StrEnum):
    """What a proposal would change."""

    SITE = "site"
    DELIVERY = "delivery"
    TAG = "tag"
    PHOTO = "photo"


class FlagKind(StrEnum):
    NO_ORIGIN = "no_origin"
    TWO_SITES = "two_sites"
    TWO_DELIVERIES = "two_deliveries"
    OUTSIDE_PLOT = "outside_plot"
    OUT_OF_ORDER = "out_of_order"
    REUSED_PHOTO = "reused_photo"
    CONTRADICTS_FILE = "contradicts_file"
    EXCEEDS_PARENT = "exceeds_parent"
    UNLIKE_PARENT = "unlike_parent"
    UNLIKE_LEAF = "unlike_leaf"
    TWO_TAGS = "two_tags"
    TWO_POSITIONS = "two_positions"
    SENT_AGAIN = "sent_again"
    CHANGED_LATE = "changed_late"
    STUMP_ELSEWHERE = "stump_elsewhere"
    ENDS_APART = "ends_apart"
    EXCEEDS_SIZE = "exceeds_size"

    @property
    def label(self) -> str:
        return {
            FlagKind.NO_ORIGIN: N_("No forest origin"),
            FlagKind.TWO_SITES: N_("Claimed by two sites"),
            FlagKind.TWO_DELIVERIES: N_("Received in two deliveries"),
            FlagKind.OUTSIDE_PLOT: N_("Outside its plot"),
            FlagKind.OUT_OF_ORDER: N_("Stages out of order"),
            FlagKind.REUSED_PHOTO: N_("Photo sent for two stages"),
            FlagKind.CONTRADICTS_FILE: N_("Contradicts its file"),
            FlagKind.EXCEEDS_PARENT: N_("Exceeds its parent"),
            FlagKind.UNLIKE_PARENT: N_("Not its parent's species"),
            FlagKind.UNLIKE_LEAF: N_("Not its leaf's species"),
            FlagKind.TWO_TAGS: N_("One end under two tags"),
            FlagKind.TWO_POSITIONS: N_("One picture with two positions"),
            FlagKind.SENT_AGAIN: N_("Withdrawn photo sent again"),
            FlagKind.CHANGED_LATE: N_("Changed after the receipt"),
            FlagKind.STUMP_ELSEWHERE: N_("Its stump is elsewhere"),
            FlagKind.ENDS_APART: N_("Ends from different sites"),
            FlagKind.EXCEEDS_SIZE: N_("Declared volume exceeds its size"),
        }[self]


class Action(StrEnum):
    CONFIRM = "confirm"
    REJECT = "reject"
    RELINK = "relink"
    DISMISS = "dismiss"


class ImportKind(StrEnum):
    SITES = "sites"
    DELIVERIES = "deliveries"
    LOGS = "logs"
    SPECIES = "species"


class VolumeBasis(StrEnum):
    """Where a volume comes from."""

    MEASURED = "measured"
    DECLARED = "declared"


class Bark(StrEnum):
    """Whether a volume includes the bark. The two are never added as one."""

    UNDER = "under"
    OVER = "over"


class VolumeSource(StrEnum):
    """Whose figure a received log's volume is. The first that there is holds."""

    RECEIVER = "receiver"
    PHOTOS = "photos"
    HARVESTER = "harvester"
    """Or any other measure of the supplier's."""
    PAPERS = "papers"
    SHARE = "share"
    """Its part of what the papers declare without tags."""

    @property
    def label(self) -> str:
        return {
            VolumeSource.RECEIVER: N_("measured by the receiver"),
            VolumeSource.PHOTOS: N_("measured from photos"),
            VolumeSource.HARVESTER: N_("measured by the harvester"),
            VolumeSource.PAPERS: N_("declared"),
            VolumeSource.SHARE: N_("a share of the declared volume"),
        }[self]

    @property
    def is_measured(self) -> bool:
        return self not in (VolumeSource.PAPERS, VolumeSource.SHARE)


class DeliveryState(StrEnum):
    """The first that is true holds. Those before `unfinished` need action."""

    DISPUTED = "disputed"
    SURPLUS = "surplus"
    SHORT = "short"
    NO_PAPERS = "no_papers"
    CLAIMED = "claimed"
    UNFINISHED = "unfinished"
    AWAITED = "awaited"
    RECORDED = "recorded"
    MATCHED = "matched"

    @property
    def needs_action(self) -> bool:
        return list(DeliveryState).index(self) < list(DeliveryState).index(DeliveryState.UNFINISHED)

    @property
    def label(self) -> str:
        return {
            DeliveryState.DISPUTED: N_("Has logs in doubt"),
            DeliveryState.SURPLUS: N_("More logs than declared"),
            DeliveryState.SHORT: N_("Fewer logs than declared"),
            DeliveryState.NO_PAPERS: N_("No papers yet"),
            DeliveryState.CLAIMED: N_("All here, and some origins are only claimed"),
            DeliveryState.UNFINISHED: N_("Photos are still being read"),
            DeliveryState.AWAITED: N_("Not received yet"),
            DeliveryState.RECORDED: N_("All here, with origins by record"),
            DeliveryState.MATCHED: N_("All matched"),
        }[self]


class OriginGrade(StrEnum):
    """The strongest first."""

    PROVEN = "proven"
    ATTESTED = "attested"
    CLAIMED = "claimed"
    RECORDED = "recorded"
    NONE = "none"

    @property
    def rank(self) -> int:
        return list(OriginGrade).index(self)

    @property
    def needs_no_action(self) -> bool:
        """These are shown in green."""
        return self in (OriginGrade.PROVEN, OriginGrade.ATTESTED)


class CheckResult(StrEnum):
    """What a photographed stump showed."""

    PROVED = "proved"
    ELSEWHERE = "elsewhere"
    INCONCLUSIVE = "inconclusive"
    UNMATCHED = "unmatched"

    @property
    def label(self) -> str:
        return {
            CheckResult.PROVED: N_("Proved its log"),
            CheckResult.ELSEWHERE: N_("Stands elsewhere than claimed"),
            CheckResult.INCONCLUSIVE: N_("Fits a log, and does not prove it"),
            CheckResult.UNMATCHED: N_("Fits no log yet"),
        }[self]


class ProposalState(StrEnum):
    OPEN = "open"
    ACCEPTED = "accepted"
    REFUSED = "refused"
    RETRACTED = "retracted"
    """Its sender took it back, or sent another in its place."""


class Grouping(StrEnum):
    DELIVERY = "delivery"
    SUPPLIER = "supplier"
    SITE = "site"
    SPECIES = "species"
    DAY = "day"
    WEEK = "week"
    MONTH = "month"
    QUARTER = "quarter"
    YEAR = "year"


class SheetFormat(StrEnum):
    CSV = "csv"
    XLSX = "xlsx"

    @property
    def media_type(self) -> str:
        workbook = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
        return workbook if self is SheetFormat.XLSX else "text/csv"


class Format(StrEnum):
    CSV = "csv"
    RECONCILIATION = "reconciliation"
    EUDR = "eudr"
    EPCIS = "epcis"
    STATEMENT = "statement"

    @property
    def file(self) -> tuple[str, str]:
        """A name and a media type."""
        return {
            Format.CSV: ("sightings.csv", "text/csv"),
            Format.RECONCILIATION: ("reconciliation.csv", "text/csv"),
            Format.EUDR: ("plots.geojson", "application/geo+json"),
            Format.EPCIS: ("events.jsonld", "application/ld+json"),
            Format.STATEMENT: ("statement.json", "application/json"),
        }[self]


class Role(StrEnum):
    CAMERA = "camera"
    SUPPLIER = "supplier"
    AUDITOR = "auditor"
    MANAGER = "manager"
    ADMIN = "admin"
    FORESTER = "forester"
    RECEIVER = "receiver"
    INSPECTOR = "inspector"


PHONE_ROLES = (Role.FORESTER, Role.RECEIVER, Role.INSPECTOR)
"""They open the capture app's routes, and no others."""


class Right(StrEnum):
    """`permissions.py` says who has each."""

    UPLOAD = "upload"
    SCAN = "scan"
    """Ask about a log on the line."""
    READ_SCANS = "read_scans"
    READ = "read"
    """Whatever the organisation may see."""
    DECLARE = "declare"
    """Keep the organisation's own records, and correct its own photos' claims."""
    AUDIT = "audit"
    MANAGE = "manage"
    ADMINISTER = "administer"
    USE_APP = "use_app"
    CAPTURE = "capture"
    INSPECT = "inspect"
    ATTEST_FOREST = "attest_forest"
    ATTEST_RECEIPT = "attest_receipt"
    ATTEST_STUMP = "attest_stump"
    MARK_REGION = "mark_region"
    """Of the organisation's own cameras."""
    RECEIVE = "receive"
    """Say which delivery is being unloaded, and decide the proposals of those who deliver."""
