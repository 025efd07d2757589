import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from endgrain.basics.domain import Basis, Verdict
from endgrain.basics.errors import EndgrainError
from endgrain.matching.calibration import Tail
from endgrain.matching.fitting import fit_calibration
from endgrain.matching.policy import Policy
from endgrain.vision.template import BASES

tails = st.builds(Tail, start=st.floats(0.1, 5), rarity=st.floats(1, 4), decade=st.floats(0.01, 2))


def test_the_threshold_follows_the_gallery_and_the_accepted_chance():
    assert Policy().threshold(10) == Policy().threshold(1000) == pytest.approx(7)
    assert Policy().threshold(100_000) == pytest.approx(9)
    assert Policy(1e-6).threshold(1000) == pytest.approx(9)
    grades = [Policy().verdict(8, size) for size in (1000, 100_000, 10_000_000)]
    assert grades == [Verdict.MATCH, Verdict.REVIEW, Verdict.NO_MATCH]


@pytest.mark.parametrize("law", [stats.norm(1, 0.3), stats.expon(0, 0.2)], ids=["bell", "exponential"])
def test_a_fit_does_not_understate_chances_far_beyond_its_data(law):
    draws = law.rvs(20_000, random_state=1)
    calibration = fit_calibration([dict.fromkeys(BASES, value) for value in draws])
    assert 1e-16 < law.sf(calibration.agreements_for(7)[Basis.RINGS]) < 1e-7


def test_too_few_pairs_are_refused():
    with pytest.raises(EndgrainError, match="needs 1000 pairs"):
        fit_calibration([dict.fromkeys(BASES, 0.5)] * 999)


@given(tails, tails)
def test_the_stricter_of_two_tails_is_never_more_generous_than_either(first, second):
    strict = first.no_looser_than(second)
    for score in (4, 7, 12):
        assert (
            strict.agreement_for(score) >= max(first.agreement_for(score), second.agreement_for(score)) - 1e-9
        )


@given(tails)
def test_more_agreement_never_scores_less(tail):
    assert (np.diff([tail.score(agreement) for agreement in np.linspace(-2, 12, 200)]) >= 0).all()
