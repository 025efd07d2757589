from endgrain.cli.output import console
from endgrain.cli.tables import print_table


def test_a_list_of_logs_splits_no_word_at_80_columns(monkeypatch):
    monkeypatch.setattr(console, "_width", 80)
    row = ("L-E33R3M4Y", "forest, sawmill", "Alder brook", "D-1042, D-1043", "AB-204", "2026-12-31")
    with console.capture() as shown:
        print_table(
            ("Log", "Seen at", "Origin", "Delivery", "Tag", "Last seen", "State"), [(*row, "two deliveries")]
        )
    assert {*" ".join(row).split(), "deliveries"} <= set(shown.get().split())
