"""A log's chain as a person reads it."""

from endgrain.cli.output import console
from endgrain.cli.tables import add_row, counted, new_table, score_text
from endgrain.custody.chain import Chain, Sighting


def show_chain(chain: Chain) -> None:
    console.print(f"Log {chain['log']}: {counted(len(chain['sightings']), 'sighting')}", style="bold")
    everyone = [*chain["sightings"], *chain["candidates"]]
    number = {sighting["face"]: str(place) for place, sighting in enumerate(everyone, start=1)}
    table = new_table("#", "Stage", "Photo", "Taken", "Position", "Result", "Note")
    for each in everyone:
        is_own = each in chain["sightings"]
        verdict, note = (each["verdict"], each["reason"]) if is_own else ("not linked", f"log {each['log']}")
        taken = (each["captured_at"] or "").replace("T", " ")
        add_row(
            table,
            number[each["face"]],
            each["stage"],
            each["photo"],
            taken,
            _position(each),
            verdict,
            note or "",
        )
    console.print(table)
    if chain["links"]:
        table = new_table("Between", "Result", "Score", "Evidence")
        for link in chain["links"]:
            pair = " and ".join(sorted((number[face] for face in link["faces"]), key=int))
            measures = ", ".join(f"{name} {value:.3g}" for name, value in link["measures"].items())
            evidence = f"{link['basis']}, {link['relation']} ({measures})".replace("_", " ")
            add_row(table, pair, link["verdict"], score_text(link["score"]), evidence)
        console.print(table)


def _position(sighting: Sighting) -> str:
    return "" if sighting["latitude"] is None else f"{sighting['latitude']:.5f}, {sighting['longitude']:.5f}"
