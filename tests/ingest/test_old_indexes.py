from endgrain.matcher.saved import _name, remove_stale


def test_only_the_indexes_that_can_be_read_again_are_kept(tmp_path):
    def fingerprint(position):
        return f"of{position}"

    kept = [f"part-{part}-of-2-volume-1/{_name(part, fingerprint)}" for part in (1, 2)]
    stale = [
        f"part-1-of-1-volume-1/{_name(1, fingerprint)}",
        f"part-1-of-2-volume-2/{_name(9, lambda _: 'another model')}",
        "part-2-of-2-volume-1/unfinished",
    ]
    for name in kept + stale:
        (tmp_path / name).mkdir(parents=True)
    remove_stale(tmp_path, 2, fingerprint)
    assert sorted(str(path.relative_to(tmp_path)) for path in tmp_path.glob("*/*")) == kept
    assert sum(path.is_dir() for path in tmp_path.iterdir()) == 2
