"""The sums that a signed statement gives."""

from collections.abc import Callable, Sequence

from pydantic import BaseModel, Field

from endgrain.basics.text import folded
from endgrain.custody.closing.ledger import Ground, Load, Reading
from endgrain.custody.reports.totals import Split
from endgrain.custody.reports.wood import Wood


class Group(Split):
    name: str | None = Field(description="Null for the wood of which this is not known")


class Figures(BaseModel):
    """Each list of groups holds all the wood once."""

    total: Split
    by_source: list[Group] = Field(description="By whose figure the volume is")
    by_species: list[Group]
    by_claim: list[Group] = Field(description="Wood with two claims stands under both names together")
    by_delivery: list[Group]
    by_site: list[Group]
    deliveries: list[Load]
    sites: list[Ground]


def figures_of(reading: Reading) -> Figures:
    wood = reading.wood
    return Figures(
        total=reading.statement.total,
        by_source=_groups(wood, lambda each: None if each.volume_m3 is None else each.source),
        by_species=_groups(wood, lambda each: each.scientific_name or each.species, by_any_spelling=True),
        by_claim=_groups(
            wood, lambda each: " + ".join(sorted(each.claims, key=folded)) or None, by_any_spelling=True
        ),
        by_delivery=_groups(wood, lambda each: each.delivery),
        by_site=_groups(wood, lambda each: each.site),
        deliveries=reading.ledger.deliveries,
        sites=reading.ledger.sites,
    )


def _groups(
    wood: Sequence[Wood], name_of: Callable[[Wood], str | None], by_any_spelling: bool = False
) -> list[Group]:
    groups: dict[str | None, Group] = {}
    for each in wood:
        name = name_of(each)
        if (key := folded(name) if name and by_any_spelling else name) not in groups:
            groups[key] = Group(name=name)
        groups[key].add(each)
    return sorted(groups.values(), key=lambda group: (group.name is None, group.name))
