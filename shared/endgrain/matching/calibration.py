"""Turns raw agreement into the chance that two different logs agree that well."""

from math import log10

from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt

from endgrain.basics.domain import Basis


class Tail(BaseModel):
    """One impostor pair in 10^`rarity` passes `start`. Beyond it, the chance falls tenfold each `decade`."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    start: PositiveFloat
    rarity: PositiveFloat
    decade: PositiveFloat

    def score(self, agreement: float) -> float:
        if agreement >= self.start:
            return self.rarity + (agreement - self.start) / self.decade
        return self.rarity * max(0.0, agreement / self.start) ** 2

    def agreement_for(self, score: float) -> float:
        """The inverse of `score`, along the tail."""
        return self.start + (score - self.rarity) * self.decade

    def no_looser_than(self, other: "Tail") -> "Tail":
        rarity = min(self.rarity, other.rarity)
        start = max(self.agreement_for(rarity), other.agreement_for(rarity))
        return Tail(start=start, rarity=rarity, decade=max(self.decade, other.decade))


class Calibration(BaseModel):
    model_config = ConfigDict(frozen=True)

    tails: dict[Basis, Tail]
    pairs: PositiveInt
    """How many impostor pairs it was fitted on. Chances below one in so many are extrapolated."""

    def score(self, basis: Basis, agreement: float) -> float:
        """Minus log10 of the chance, allowing for a pair having one try on each basis."""
        return max(0.0, self.tails[basis].score(agreement) - log10(len(self.tails)))

    def best(self, agreements: dict[Basis, float]) -> float:
        return max((self.score(basis, agreement) for basis, agreement in agreements.items()), default=0.0)

    def agreements_for(self, score: float) -> dict[Basis, float]:
        return {
            basis: tail.agreement_for(score + log10(len(self.tails))) for basis, tail in self.tails.items()
        }

    def no_looser_than(self, other: "Calibration") -> "Calibration":
        tails = {basis: tail.no_looser_than(other.tails[basis]) for basis, tail in self.tails.items()}
        return Calibration(tails=tails, pairs=self.pairs)


# From benchmarks/shipped_calibration.py.
SHIPPED = Calibration(
    tails={
        Basis.SURFACE: Tail(start=2.303, rarity=2, decade=0.638),
        Basis.RINGS: Tail(start=2.521, rarity=2, decade=0.537),
    },
    pairs=8_450,
)
