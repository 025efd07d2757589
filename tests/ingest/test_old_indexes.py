from pathlib import Path

from endgrain.matcher.saved import place_of, remove_stale


def name_of(position, fingerprint):
    return place_of(Path(), position, fingerprint).name


def test_only_the_indexes_that_can_be_read_again_are_kept(tmp_path):
    def fingerprint(position):
        return f"of{position}"

    kept = [f"part-{part}-of-2-block-1/{name_of(part, fingerprint)}" for part in (1, 2)]
    stale = [
        f"part-1-of-1-block-1/{name_of(1, fingerprint)}",
        f"part-1-of-2-block-2/{name_of(9, lambda _: 'another model')}",
        "part-2-of-2-block-1/unfinished",
    ]
    for name in kept + stale:
        (tmp_path / name).mkdir(parents=True)
    remove_stale(tmp_path, 2, fingerprint)
    assert sorted(str(path.relative_to(tmp_path)) for path in tmp_path.glob("*/*")) == kept
    assert sum(path.is_dir() for path in tmp_path.iterdir()) == 2
