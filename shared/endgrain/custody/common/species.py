"""Species' scientific names, by what papers and harvesters call them."""

from collections.abc import Mapping

from sqlalchemy import Connection, select

from endgrain.custody.common.records import SpeciesName
from endgrain.db.custody_tables import species_names
from endgrain.sheets.headings import plain

# A name that the trade uses for several species gives only the genus.
BUILT_IN = {
    ("Picea abies", "Norway spruce"): "gran, tørrgran, torrgran, kuusi, fichte, rødgran, European spruce",
    ("Picea sitchensis", "Sitka spruce"): "sitka, sitkagran",
    ("Picea spp.", "spruce"): "épicéa",
    ("Pinus sylvestris", "Scots pine"): "tall, furu, fura, mänty, kiefer, skovfyr, pin sylvestre",
    ("Pinus contorta", "lodgepole pine"): "contorta, contortatall",
    ("Pinus radiata", "radiata pine"): "radiata",
    ("Pinus spp.", "pine"): "pin",
    ("Abies alba", "silver fir"): "weißtanne, tanne, silvergran",
    ("Pseudotsuga menziesii", "Douglas fir"): "douglas, douglasie, douglasgran",
    ("Larix decidua", "European larch"): "europeisk lärk",
    ("Larix spp.", "larch"): "lärk, lerk, lärche, lehtikuusi, mélèze",
    ("Betula pendula", "silver birch"): "vårtbjörk, hengebjørk, rauduskoivu",
    ("Betula pubescens", "downy birch"): "glasbjörk, dunbjørk, hieskoivu",
    ("Betula spp.", "birch"): "björk, bjørk, bjork, birk, koivu, birke, bouleau",
    ("Populus tremula", "European aspen"): "asp, osp, haapa, espe",
    ("Alnus glutinosa", "black alder"): "klibbal, svartor, tervaleppä, schwarzerle",
    ("Alnus spp.", "alder"): "al, or, leppä, erle",
    ("Fagus sylvatica", "European beech"): "bok, bøk, bøg, buche, hêtre",
    ("Fagus spp.", "beech"): "",
    ("Quercus robur", "pedunculate oak"): "skogsek, sommereik, stieleiche, English oak",
    ("Quercus petraea", "sessile oak"): "bergek, vintereik, traubeneiche",
    ("Quercus spp.", "oak"): "ek, eik, eg, tammi, eiche, chêne",
    ("Fraxinus excelsior", "European ash"): "ask, saarni, esche",
}


def list_species(connection: Connection) -> list[SpeciesName]:
    """By name. A user's name takes the place of a built-in one."""
    return sorted(known_species(connection).values(), key=lambda each: each.name)


def known_species(connection: Connection) -> dict[str, SpeciesName]:
    names = [
        SpeciesName(name=name, scientific_name=scientific, common_name=common)
        for (scientific, common), others in BUILT_IN.items()
        for name in (scientific, common, *filter(None, others.split(", ")))
    ]
    own = [SpeciesName.model_construct(**row) for row in connection.execute(select(species_names)).mappings()]
    names += [each.model_copy(update={"name": each.scientific_name.casefold()}) for each in own]
    return {plain(each.name): each for each in (*names, *own)}


def species_of(name: str, known: Mapping[str, SpeciesName]) -> tuple[str, str | None]:
    """Its common and its scientific name."""
    found = known.get(plain(name))
    return (found.common_name or name, found.scientific_name) if found else (name, None)


def is_whole_name(scientific: str | None) -> bool:
    """A statement needs the species, and not only the genus."""
    words = (scientific or "").split()
    return len(words) > 1 and words[-1].rstrip(".") not in ("sp", "spp")


def may_be_one_species(first: str, second: str, known: Mapping[str, SpeciesName]) -> bool:
    """A genus agrees with each of its species. A name that is not known agrees only with itself."""
    ours, theirs = (species_of(name, known)[1] for name in (first, second))
    if not (ours and theirs):
        return plain(first) == plain(second)
    if is_whole_name(ours) and is_whole_name(theirs):
        return plain(ours) == plain(theirs)
    return plain(ours.split()[0]) == plain(theirs.split()[0])
