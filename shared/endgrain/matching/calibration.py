"""Turns raw agreement into the chance that two different logs agree that well."""

from math import log10

from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt

from endgrain.domain import Basis


class Tail(BaseModel):
    """Beyond `start`, which one impostor pair in 10^`rarity` passes, the chance falls tenfold each `decade`."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    start: PositiveFloat
    rarity: PositiveFloat
    decade: PositiveFloat

    def score(self, agreement: float) -> float:
        if agreement >= self.start:
            return self.rarity + (agreement - self.start) / self.decade
        return self.rarity * max(0.0, agreement / self.start) ** 2


class Calibration(BaseModel):
    model_config = ConfigDict(frozen=True)

    tails: dict[Basis, Tail]
    pairs: PositiveInt
    """How many impostor pairs it was fitted on. Chances below one in so many are extrapolated."""

    def score(self, basis: Basis, agreement: float) -> float:
        """Minus log10 of the chance, allowing for a pair having one try on each basis."""
        return max(0.0, self.tails[basis].score(agreement) - log10(len(Basis)))


SHIPPED = Calibration(
    tails={
        Basis.SURFACE: Tail(start=1.6, rarity=2.7, decade=0.4),
        Basis.RINGS: Tail(start=0.1, rarity=3, decade=0.15),
    },
    pairs=1,
)
