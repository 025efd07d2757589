from uuid import uuid4

import pytest

from endgrain.ingest.feeds.spool import Label, Spool
from endgrain.queues.steps import Urgency


@pytest.mark.parametrize("stuck", [1, 3, 7])
def test_frames_that_cannot_be_stored_stay_and_hold_up_no_other_however_many_they_are(tmp_path, stuck):
    def store(label, data):
        if not data:
            raise ValueError("no bytes")
        stored.append(data)

    spool, stored = Spool(tmp_path), []
    for data in [b""] * stuck + [b"1", b"2", b"3", b"4"]:
        spool.put(Label(receipt=uuid4(), name="frame"), data)
    untried, errors = spool.empty_into(store, most=3)
    assert (untried, ["no bytes" in error for error in errors]) == ({Urgency.CAMERA}, [True] * stuck)
    assert (stored, len(spool)) == ([b"1", b"2", b"3"], stuck + 1)
