"""Killing the parts of the running system while it works. benchmarks/faults.py is the long version."""

import csv
import random

from fault_run import FAULTS, FaultRun, write_photos
from harness import groups


def test_nothing_is_lost_or_counted_twice_when_every_part_is_killed(stack, tmp_path):
    folder, total = tmp_path / "photos", 60
    write_photos(folder, logs=len(FAULTS), total=total, seed=13)
    before = stack.pids()
    outcome = FaultRun(stack, folder, tmp_path, seed=1).run(random.Random(1).sample(FAULTS, len(FAULTS)))

    assert outcome.statuses()["done"] == len(outcome.results) == total
    assert all([each["status"] for each in results][:1] == ["done"] for results in outcome.results.values())
    assert outcome.statuses().keys() <= {"done", "duplicate"}, "a command killed as it ends is run again"
    with (folder / "truth.csv").open() as file:
        truth = {(row["photo"].split("/")[1], 0): row["log"] for row in csv.DictReader(file)}
    assert outcome.groups() == groups(truth)
    restarted = {name for name, pid in stack.pids().items() if pid != before[name]}
    assert restarted >= {"vision", "matcher-1", "matcher-2", "ingest", "redis", "postgres", "minio"}
