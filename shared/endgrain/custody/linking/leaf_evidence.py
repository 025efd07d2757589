"""Whether a leaf that is attached to a log, or to its site, contradicts the species that papers declare."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from endgrain.basics.domain import HOST
from endgrain.custody.common.records import SpeciesName
from endgrain.custody.common.species import may_be_one_species, species_of
from endgrain.custody.linking.facts import Facts
from endgrain.db.database import AnyRow
from endgrain.sheets.headings import plain


class Contradiction(NamedTuple):
    is_own: bool
    """The leaves are the log's, and not only its site's."""
    species: list[str]
    declared: list[str]


def leaf_contradiction(facts: Facts) -> Contradiction | None:
    """A site has other trees than those that were felled, so a leaf that agrees clears its other leaves.

    It clears only those of its own sender, unless that is the host: a seller could pick it from any tree.
    """
    own, around = facts.leaves()
    if not own and not around:
        return None

    def contradicts(leaf: AnyRow, declared: Collection[str]) -> bool:
        """Papers may still use the name that its species had before it was renamed."""
        names = [leaf.species, *(old for old, new in leaf.renamed.items() if new == leaf.species)]
        return bool(declared) and all(
            surely_differ(name, each, leaf.taught, facts.species()) for name in names for each in declared
        )

    of_log = _declared_for_log(facts)
    of_site = of_log.union(*(facts.species_felled(site) for seen in facts.forest for site in seen.sites))
    if unlike := [leaf for leaf in own if contradicts(leaf, of_log or of_site)]:
        return Contradiction(True, sorted({leaf.species for leaf in unlike}), sorted(of_log or of_site))
    agreeing = {leaf.organisation for leaf in (*around, *own) if not contradicts(leaf, of_site)}
    if HOST not in agreeing and (unlike := [leaf for leaf in around if leaf.organisation not in agreeing]):
        return Contradiction(False, sorted({leaf.species for leaf in unlike}), sorted(of_site))
    return None


def _declared_for_log(facts: Facts) -> set[str]:
    """By its records, or else by its line in a delivery's papers, or else by all their lines."""
    if recorded := {record.species for record in facts.lineage if record.species}:
        return recorded
    loads = {seen.row.delivery for seen in facts.sightings if seen.row.delivery}
    lines = [line for load in loads for line in facts.lines(load)]
    names = {name for seen in facts.sightings for name in (*seen.tags, seen.row.own_log)}
    declared = {line.get("species") for line in [each for each in lines if each.get("tag") in names] or lines}
    return set() if None in declared else {str(each) for each in declared}


def surely_differ(
    leaf: str, declared: str, taught: Collection[str], known: Mapping[str, SpeciesName]
) -> bool:
    """Papers and whoever taught the model may call one species by two names, and that must raise no flag."""
    if may_be_one_species(leaf, declared, known):
        return False
    common, scientific = species_of(declared, known)
    if plain(declared) in map(plain, taught) or (scientific and species_of(leaf, known)[1]):
        return True
    if scientific is None:
        return False
    genus = scientific.split()[0]
    tied = (
        name for name, each in known.items() if each.scientific_name.split()[0] == genus and len(name) > 2
    )
    return not any(word in plain(leaf) for word in (*tied, plain(genus), plain(common.split()[-1])))
