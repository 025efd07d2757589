"""Putting the demo's supply chain and leaves through a running system."""

import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path

import numpy as np

from endgrain.access.organisations import Organisation, add_organisation
from endgrain.basics.domain import HOST
from endgrain.cli.demo import chain, truck
from endgrain.cli.demo.chain import Case, Shot
from endgrain.cli.demo.truck import PileShot
from endgrain.cli.output import say
from endgrain.cli.session import await_results
from endgrain.custody.answers.results import PhotoResult
from endgrain.custody.approvals.plots import approve_sites
from endgrain.custody.approvals.waiting import waiting_sites
from endgrain.custody.common.words import FlagKind, OriginGrade, Role
from endgrain.custody.linking.settling import writing
from endgrain.custody.registry.catalogue import save_deliveries, save_sites
from endgrain.db.actors import Actor
from endgrain.ingest.camera_file import read_cameras
from endgrain.ingest.cameras import receive_frame, register_cameras
from endgrain.ingest.intake import receive
from endgrain.leaf_intake.photos import leaf_results, receive_leaf, store_model
from endgrain.local.plan import PYTHON
from endgrain.servers.backend import Backend
from endgrain.simulate.leaves import write_leaves
from endgrain.vision.outline import Outline

WHO = "demo"
NEVER_LINKED = (FlagKind.TWO_SITES, FlagKind.REUSED_PHOTO)
CAMERAS = f"""[cameras."{chain.CAMERA}"]
stage = "disc"
site = "Simulated mill"
time_zone = "Europe/Stockholm"
silent_seconds = 86400
"""


def send_chain(backend: Backend, folder: Path, seed: int, honest: int) -> dict[int, Case]:
    """Each photo goes in as soon as it is simulated. Returns each one's case, by its id."""
    with writing(backend.database, WHO) as connection:
        save_sites(connection, chain.sites())
        save_deliveries(connection, chain.deliveries({}))
    _add_seller(backend)
    sent = {}
    for case in chain.cases(seed, honest):
        for shot in case.shots:
            sent[_send(backend, folder, shot)] = case
    with writing(backend.database, WHO) as connection:
        save_deliveries(connection, chain.deliveries({case.tag: case.declared_in for case in sent.values()}))
    return sent


def _add_seller(backend: Backend) -> None:
    """It enters its own plot and papers, and the mill approves the plot."""
    with writing(backend.database, WHO) as connection:
        add_organisation(connection, Organisation(name=chain.SELLER, receives=False))
    with writing(_acting_for(backend, chain.SELLER).database, WHO) as connection:
        save_sites(connection, chain.sites(chain.SELLER))
        save_deliveries(connection, chain.sellers_papers())
    with writing(backend.database, WHO, "The plot was checked on the map.") as connection:
        approve_sites(connection, waiting_sites(connection).items)


def _acting_for(backend: Backend, organisation: str) -> Backend:
    return (
        backend if organisation == HOST else backend.acting_as(Actor(WHO, organisation, role=Role.SUPPLIER))
    )


def send_truck(backend: Backend, folder: Path, seed: int, count: int) -> dict[int, PileShot]:
    """The pile's photo and then the truck's, by their ids."""
    with writing(backend.database, WHO) as connection:
        save_deliveries(connection, [truck.papers(count)])
    return {_send(backend, folder, each.shot): each for each in truck.photos(seed, count)}


def truck_against_truth(photos: Sequence[PhotoResult], sent: Mapping[int, PileShot]) -> str:
    in_pile, on_truck = (
        {
            face.log: number
            for face in photo.faces
            for number, centre in sent[photo.id].centres.items()
            if face.log and Outline(np.array(face.polygon)).contains(centre)
        }
        for photo in photos
    )
    linked = {face.log for face in photos[0].faces if face.log} & {face.log for face in photos[1].faces}
    right = sum(log in in_pile and in_pile[log] == on_truck.get(log) for log in linked)
    share = f"{right} of the pile's {len(sent[photos[0].id].centres)} logs found on the truck"
    return f"Against the simulator's truth: {share}, {len(linked) - right} wrong."


def _send(backend: Backend, folder: Path, shot: Shot) -> int:
    shot.save(folder)
    if camera := shot.origin.camera:
        with backend.database.transaction() as connection:  # the ingest service may still be starting
            register_cameras(connection, read_cameras(backend.settings))
        return receive_frame(backend, camera, shot.jpeg, shot.name)
    return receive(_acting_for(backend, shot.organisation), shot.jpeg, shot.name, shot.origin)


def against_truth(photos: Sequence[PhotoResult], sent: Mapping[int, Case]) -> Iterator[str]:
    faces = {photo.id: photo.faces[0] for photo in photos if photo.faces and photo.faces[0].log}
    linked = {(a, b) for a, b in combinations(sorted(faces), 2) if faces[a].log == faces[b].log}
    true = {(a, b) for a, b in combinations(sorted(sent), 2) if sent[a] is sent[b]}
    meant = {(a, b) for a, b in true if sent[a].planted not in NEVER_LINKED}
    share = f"{len(linked & meant)} of {len(meant)} pairs of photos linked"
    yield f"Against the simulator's truth: {share}, {len(linked - true)} wrong."
    raised = {(sent[photo].tag, kind) for photo, face in faces.items() for kind in face.flags}
    planted = {(case.tag, case.planted) for case in sent.values() if case.planted}
    share = f"{len(raised & planted)} of {len(planted)} planted cases found"
    yield f"Flags: {share}, {len(raised - planted)} raised without cause."


def whose_word(photos: Sequence[PhotoResult], sent: Mapping[int, Case]) -> Iterator[str]:
    grades = {sent[photo.id].tag: face.origin_grade for photo in photos for face in photo.faces if face.log}
    yield f"The mill took the forest photos at {chain.RIDGE} and {chain.BROOK}, so they can prove an origin."
    yield f"At {chain.HILL} the seller took them, and the mill checked one stump:"
    for tag, basis in (
        (chain.UNCHECKED_TAG, "It has only the seller's forest photo."),
        (chain.CHECKED_TAG, "The mill has also photographed its stump in the plot."),
    ):
        yield f"  {tag}: origin {grades.get(tag, OriginGrade.NONE)}. {basis}"


@contextmanager
def learning_leaves(backend: Backend, folder: Path, seed: int) -> Iterator[None]:
    """The species are learnt beside the block, and then a known and an unknown leaf are asked about."""
    training, *leaves = write_leaves(folder, seed)
    model = folder / "model.safetensors"
    command = [*PYTHON, "endgrain.cli", "leaf", "train", str(training), "--model", str(model)]
    with (
        (folder / "training.log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as learner,
    ):
        try:
            yield
            learner.wait()
        finally:
            learner.kill()
    if learner.returncode != 0:
        say(
            f"The leaves are left out: their model could not be made. See {folder / 'training.log'}.",
            "yellow",
        )
        return
    store_model(backend, model.read_bytes())
    photo_ids = [receive_leaf(backend, leaf.read_bytes(), leaf.name) for leaf in leaves]
    await_results(backend, photo_ids, "Naming leaves")
    with backend.database.snapshot() as connection:
        for leaf in leaf_results(connection, photo_ids):
            answer = leaf["species"] or ("an unknown species" if leaf["status"] == "done" else leaf["reason"])
            say(f"Leaf {leaf['photo']}: {answer}.")
