import pytest

from endgrain.custody.common.records import SpeciesName
from endgrain.custody.common.species import BUILT_IN
from endgrain.custody.linking.leaf_evidence import surely_differ
from endgrain.sheets.headings import plain

KNOWN = {
    plain(name): SpeciesName(name=name, scientific_name=scientific, common_name=common)
    for (scientific, common), others in BUILT_IN.items()
    for name in (scientific, common, *filter(None, others.split(", ")))
}


@pytest.mark.parametrize(
    ("leaf", "declared", "differ"),
    [
        ("betula_pendula", "gran", True),
        ("Betula pendula", "Betula pubescens", True),
        ("cornus_florida", "Picea abies", True),
        ("sawleaf", "Waveleaf", True),
        ("betula_pendula", "björk", False),
        ("quercus_velutina", "oak", False),
        ("Rotfichte", "gran", False),
        ("sawleaf", "assortment 12", False),
    ],
)
def test_two_names_differ_only_when_that_is_sure(leaf, declared, differ):
    assert surely_differ(leaf, declared, ["sawleaf", "waveleaf"], KNOWN) is differ
