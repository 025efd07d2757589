"""What is left of a delivery's lots, as its logs take their shares."""

from collections.abc import Sequence

from endgrain.custody.common.records import Lot
from endgrain.custody.reports.sharing_out import Sharer, share_out


class Stock:
    def __init__(self, lots: Sequence[Lot]) -> None:
        self._lots, self._left = lots, [lot.volume_m3 or 0 for lot in lots]

    def take(self, volume_m3: float, site: str | None) -> list[tuple[Lot, float]]:
        """From the lots of the log's site, each in proportion. Another site's lends only its volume."""
        own = [number for number, lot in enumerate(self._lots) if site in (None, lot.site or site)]
        parts = self._from(own, volume_m3)
        borrowed = self._from(range(len(self._lots)), volume_m3 - sum(volume for _, volume in parts))
        unclaimed: dict[str, object] = {"species": None, "claims": [], "certificates": []}
        return parts + [(lot.model_copy(update=unclaimed), volume) for lot, volume in borrowed]

    def left(self) -> list[tuple[Lot, float]]:
        return [(lot, left) for lot, left in zip(self._lots, self._left, strict=True) if left > 0]

    def _from(self, numbers: Sequence[int], volume_m3: float) -> list[tuple[Lot, float]]:
        filled = [number for number in numbers if self._left[number] > 0]
        amount = round(min(volume_m3, sum(self._left[number] for number in filled)), 6)
        parts, _ = share_out(amount, [Sharer(self._left[number]) for number in filled], 0)
        for number, part in zip(filled, parts, strict=True):
            self._left[number] = round(self._left[number] - part, 6)
        return [(self._lots[number], part) for number, part in zip(filled, parts, strict=True) if part > 0]
