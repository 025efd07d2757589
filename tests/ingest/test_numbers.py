import pytest

from endgrain.basics.domain import Stage
from endgrain.basics.errors import EndgrainError
from endgrain.ingest.bulk.order import order_for


def numbers(folder, names, manifest=None, **options):
    for name in names.split():
        (folder / name).write_bytes(b"x")
    if manifest:
        (folder / "manifest.csv").write_text(manifest)
    order = order_for([str(folder)], {"stage": Stage.SAWMILL, **options})
    return [origin.number for _, origin in order.files()]


def test_a_manifest_may_begin_its_numbers_anew_for_each_delivery(tmp_path):
    manifest = "photo,delivery,number\na.jpg,D,a 7\nb.jpg,D, A  7\nc.jpg,E,A 7\nd.jpg,E,"
    assert numbers(tmp_path, "a.jpg b.jpg c.jpg d.jpg", manifest) == ["A 7", "A 7", "A 7", None]


@pytest.mark.parametrize(
    ("names", "options", "cause"),
    [
        ("a.jpg b.jpg c.jpg", {"number": "7"}, "only two ends"),
        ("a.jpg b.jpg c.jpg", {"manifest": "photo,number\na.jpg,x\nb.jpg,X\nc.jpg,x"}, "only two ends"),
        ("a.jpg", {"number": "7", "stage": Stage.STUMP}, "stump photo cannot have the number 7"),
        ("a.jpg", {"manifest": "photo,stage,number\na.jpg,forest,7"}, "line 2: A forest photo cannot"),
        ("a.mp4", {"number": "7"}, "is a video"),
    ],
)
def test_a_number_that_cannot_be_one_logs_is_refused(tmp_path, names, options, cause):
    with pytest.raises(EndgrainError, match=cause):
        numbers(tmp_path, names, **options)
