"""A tag's volume, with what is said of it: its bark, and who measured it."""

from endgrain.basics.domain import HOST
from endgrain.basics.errors import EndgrainError
from endgrain.custody.common.problems import Forbidden
from endgrain.custody.common.records import check_under_bark
from endgrain.custody.common.words import Bark, VolumeBasis
from endgrain.custody.registry.changes import Fields
from endgrain.db.actors import Actor

OF_THE_VOLUME = ("volume_basis", "bark", "under_bark_m3", "measured_by")
FIGURE = ("volume_m3", *OF_THE_VOLUME)


def fit_volume(row: Fields, before: Fields, actor: Actor) -> None:
    """Completes a `row` that says any of this, so that the parts agree once it is saved."""
    given = {name: row[name] for name in FIGURE if name in row}
    if not given:
        return
    is_new = given.get("volume_m3", before["volume_m3"]) != before["volume_m3"]
    after = {name: None if is_new else before[name] for name in FIGURE} | given
    if is_new and after["volume_m3"] is None:
        row |= dict.fromkeys(FIGURE)
        return
    try:
        _fit_bark(after, given, before)
    except ValueError as error:
        raise EndgrainError(f"{row['tag']}: {error}.") from None
    if not is_new and (before["bark"], after["bark"]) == (None, Bark.UNDER):
        after["bark"] = None  # it is taken so already, and a change might become a proposal
    _fit_source(after, given, before, actor)
    row |= after


def _fit_bark(after: Fields, given: Fields, before: Fields) -> None:
    under = after["under_bark_m3"]
    if under is None:
        return
    is_no_longer_over = before["bark"] == Bark.OVER != given.get("bark", Bark.OVER)
    if is_no_longer_over and under == before["under_bark_m3"]:
        after["under_bark_m3"] = None
        return
    if after["volume_m3"] is None or after["bark"] == Bark.UNDER:
        raise ValueError("under_bark_m3 goes only beside a volume over bark. Give it as the volume itself")
    check_under_bark(after["volume_m3"], under)
    after["bark"] = Bark.OVER.value


def _fit_source(after: Fields, given: Fields, before: Fields, actor: Actor) -> None:
    if (
        given.get("measured_by")
        and not after["volume_basis"]
        and not (before["volume_basis"] and "volume_basis" in given)
    ):
        after["volume_basis"] = VolumeBasis.MEASURED.value
    is_host = actor.organisation == HOST
    is_as_before = all(after[name] == before[name] for name in FIGURE)
    if after["volume_basis"] != VolumeBasis.MEASURED or after["volume_m3"] is None:
        after["measured_by"] = None
    elif given.get("measured_by") == "receiver" and not (actor.speaks_for_host or is_as_before):
        raise Forbidden("Only the host can say that the receiver measured a volume.")
    elif not given.get("measured_by"):
        is_hosts_measure = is_host and {"volume_m3", "volume_basis"} <= given.keys()
        is_anothers_change = not actor.speaks_for_host and not is_as_before
        if is_hosts_measure or is_anothers_change or not after["measured_by"]:
            after["measured_by"] = "receiver" if is_host else "harvester"
