"""Whether a leaf that is attached to a log, or to its site, contradicts the species that papers declare."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from sqlalchemy import Connection, case, select

from endgrain.custody.common.records import SpeciesName
from endgrain.custody.common.species import known_species, may_be_one_species, species_of
from endgrain.custody.common.sql import one_of
from endgrain.custody.linking.sightings import Seen
from endgrain.db.custody_tables import deliveries, tagged_logs
from endgrain.db.database import AnyRow
from endgrain.db.rows import TaggedRow
from endgrain.db.tables import leaf_lessons, leaf_models, leaves, photos
from endgrain.sheets.headings import plain

CONFIDENT = 0.3
"""The least score of a leaf that counts. docs/leaves.md says how often such a name is wrong."""

_species = case(
    (leaf_lessons.c.photo_id.is_not(None), leaf_lessons.c.species),
    (leaves.c.answer["score"].as_float() >= CONFIDENT, leaves.c.answer["species"].as_string()),
)
SURE_LEAVES = (
    select(leaves.c.site, leaves.c.log, _species.label("species"), leaf_models.c.species.label("taught"))
    .join_from(leaves, photos)
    .join(leaf_models, leaf_models.c.version == leaves.c.version)
    .outerjoin(leaf_lessons, leaf_lessons.c.photo_id == leaves.c.photo_id)
    .where(_species.is_not(None), photos.c.sha256.is_not(None))
    .distinct()
)
"""A person's correction takes the place of the model's answer."""
_LINES = select(*deliveries.c["site", "declared", "lots"])


class LeafEvidence:
    """For some logs at once. It asks for papers only when one of them has a leaf."""

    def __init__(self, connection: Connection, sightings: Collection[Seen]) -> None:
        self._connection = connection
        logs, sites = (
            {seen.row.own_log for seen in sightings},
            {site for seen in sightings for site in seen.sites},
        )
        attached = SURE_LEAVES.where(one_of(leaves.c.log, logs) | one_of(leaves.c.site, sites))
        self._leaves = connection.execute(attached).all()
        self._of_site: dict[str, set[str]] = {}

    def contradictions(self, sightings: Sequence[Seen], lineage: Iterator[TaggedRow]) -> Iterator[str]:
        """A site has other trees than those that were felled, so its leaves count only if none agrees."""
        logs, sites = (
            {seen.row.own_log for seen in sightings},
            {site for seen in sightings for site in seen.sites},
        )
        own = [leaf for leaf in self._leaves if leaf.log in logs]
        around = [leaf for leaf in self._leaves if leaf.log is None and leaf.site in sites]
        if not own and not around:
            return
        of_log = self._declared_for_log(sightings, lineage)
        of_site = of_log.union(*map(self._declared_for_site, sites))
        if unlike := [leaf for leaf in own if self._contradicts(leaf, of_log or of_site)]:
            yield _detail("this log", unlike, of_log or of_site)
        elif around and all(self._contradicts(leaf, of_site) for leaf in (*around, *own)):
            yield _detail("its site", around, of_site)

    def _declared_for_log(self, sightings: Sequence[Seen], lineage: Iterator[TaggedRow]) -> set[str]:
        """By its records, or else by its line in a delivery's papers, or else by all their lines."""
        if recorded := {record.species for record in lineage if record.species}:
            return recorded
        loads = one_of(deliveries.c.name, {seen.row.delivery for seen in sightings if seen.row.delivery})
        lines = [line for row in self._connection.execute(_LINES.where(loads)) for line in _lines(row)]
        names = {name for seen in sightings for name in (*seen.tags, seen.row.own_log)}
        declared = {
            line.get("species") for line in [each for each in lines if each.get("tag") in names] or lines
        }
        return set() if None in declared else {str(each) for each in declared}

    def _declared_for_site(self, site: str) -> set[str]:
        if site not in self._of_site:
            felled = select(tagged_logs.c.species).where(tagged_logs.c.site == site).distinct()
            its_line = [{"site": site}]
            names_it = deliveries.c.declared.contains(its_line) | deliveries.c.lots.contains(its_line)
            rows = self._connection.execute(_LINES.where((deliveries.c.site == site) | names_it))
            sent = [
                line.get("species")
                for row in rows
                for line in _lines(row)
                if (line.get("site") or row.site) == site
            ]
            self._of_site[site] = set(filter(None, [*self._connection.scalars(felled), *sent]))
        return self._of_site[site]

    def _contradicts(self, leaf: AnyRow, declared: Collection[str]) -> bool:
        return bool(declared) and all(
            surely_differ(leaf.species, each, leaf.taught, self._known) for each in declared
        )

    @cached_property
    def _known(self) -> Mapping[str, SpeciesName]:
        return known_species(self._connection)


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


def _lines(delivery: AnyRow) -> list[dict[str, Any]]:
    return [*(delivery.declared or ()), *(delivery.lots or ())]


def _detail(whose: str, unlike: Sequence[AnyRow], declared: Collection[str]) -> str:
    found = " or ".join(sorted({leaf.species for leaf in unlike}))
    return f"A leaf of {whose} is {found}, and the papers declare {' or '.join(sorted(declared))}."
