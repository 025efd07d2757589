"""Traces simulated logs, from stands that share their ring series, across a hard new cut."""

import typer
from simulated import trimmed_logs

from endgrain.cli.output import print_json, track
from endgrain.evaluation.figures import stage_figures
from endgrain.matching.policy import Policy
from endgrain.matching.trial import Trial
from endgrain.vision import runtime


def main(logs: int = 2000, seed: int = 1) -> None:
    runtime.configure("auto", 1)
    samples = trimmed_logs(logs, seed)
    print_json({"photos": len(samples), "without_a_usable_face": sum(not each.template for each in samples)})
    for each in stage_figures(Trial(samples, Policy(), track), most_impostors=2000):
        rates = {name: str(getattr(each, name)) for name in ("traced", "review", "rank_1", "eer")}
        strongest = max(each.look_alikes.values(), default=None)
        print_json(
            {"stages": each.stages, **rates, "wrong_links": each.wrong_links, "top_impostor": strongest}
        )


if __name__ == "__main__":
    typer.run(main)
