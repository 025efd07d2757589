"""What a line of the papers says: its volume and bark, its claims, and its EUDR numbers."""

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from endgrain.basics.errors import EndgrainError
from endgrain.custody.common.differences import differences
from endgrain.custody.common.records import Delivery
from endgrain.custody.formats.hpr import read_harvest
from endgrain.custody.formats.notes import read_deliveries
from endgrain.custody.formats.reading import Options, Reading
from endgrain.custody.formats.sheets import read_tagged_logs

A, B = "26SEAB12CD34EF", "26FIZZ98YY76XX"
SOLID = {
    **dict.fromkeys(("m3fub", "m³sub", "m3 ub", "m³ under bark", "fm o.R.", "m3f ub"), (1, "under")),
    **dict.fromkeys(("m3fpb", "m3sob", "m³ o.b.", "m3 over bark", "Fm m.R.", "m3 på bark"), (1, "over")),
    **{"m3": (1, None), "fm": (1, None), "dm³ ub": (0.001, "under")},
}
OTHERS = {
    **dict.fromkeys(("m3t", "m³st", "rm", "Raummeter", "stere", "cords"), (1, None, "stacked measure")),
    **dict.fromkeys(("t", "t atro", "tonnes lutro"), (1, None, "weight")),
    "m3t ob": (1, "over", "stacked measure"),
    "m3s": (1, None, "loose measure"),
    "m3to": (1, None, "top measure"),
    "m3toub": (1, "under", "top measure"),
    "m3sk": (1, None, "standing volume"),
    "kg": (0.001, None, "weight"),
}
PLACES = (
    "Delivery;Species;Volume ({unit})\nD;Gran;{amount}",
    "Delivery;Species;Menge {unit}\nD;Gran;{amount}",
    "Delivery;Species;Volume\n;;{unit}\nD;Gran;{amount}",
    "Delivery;Species;Volume\nD;Gran;{amount} {unit}",
    "Delivery;Species;Quantity;Unit\nD;Gran;{amount};{unit}",
    "Delivery;D-1\nBark;-\nSpecies;Volume {unit}\nGran;{amount}",
    "Delivery;D-1\nUnit;{unit}\nSpecies;Volume\nGran;{amount}",
)


def note(text, reading=None, **options):
    [delivery] = read_deliveries(text.encode(), "note.csv", Options(**options), reading)
    return delivery


def volumes(text, reading=None, **options):
    read = note(text, reading, **options)
    return [(line.volume_m3, line.bark) for line in read.declared or read.lots]


@seed(27)
@settings(max_examples=300, deadline=None)
@given(
    unit=st.sampled_from([*SOLID, *OTHERS]),
    place=st.sampled_from(PLACES),
    hundredths=st.integers(1, 40_000),
    case=st.sampled_from([str, str.upper, str.lower]),
    point=st.sampled_from(".,"),
)
def test_an_amount_is_read_in_its_unit_wherever_that_stands_or_is_refused_by_name(
    unit, place, hundredths, case, point
):
    text = place.format(unit=case(unit), amount=f"{hundredths / 100:.2f}".replace(".", point))
    scale, bark, *kind = (SOLID | OTHERS)[unit]
    if kind:
        with pytest.raises(EndgrainError, match=f"gives {kind[0]}, not solid.*Factor column.*--factor"):
            note(text)
    reading = Reading()
    solid = hundredths / 100 * scale * (0.6 if kind else 1)
    assert volumes(text, reading, factor=0.6) == [(pytest.approx(solid), bark)]
    assert any("0.6 solid m³" in each for each in reading.notes) == bool(kind)


@pytest.mark.parametrize(
    ("table", "meant"),
    [
        ("Tag;Volume;Bark\nA;1;ob\nB;2;Under bark\nC;3;", [(1, "over"), (2, "under"), (3, None)]),
        ("Volume;Bark\n1;12 mm", [(1, None)]),
        ("Volume;Unit\n1;Stand 4", [(1, None)]),
        ("Species;m3fpb;m3fub\nGran;1,1;1\nTall;2;", [(1, "under"), (2, "over")]),
        ("Volume;Under bark\n1,1;1", [(1, "under")]),
        ("Volume;Gross weight (t);Net weight (t);t atro\n1;9;8;4", [(1, None)]),
        ("Species;Volume;Gross weight (t);Net weight (t);Factor\nGran;;9;8;1,25", [(10, None)]),
        ("m3t;Factor;m3fub\n10;0,6;6,1\n10;55 %;", [(6.1, "under"), (5.5, None)]),
        ("Quantity;Unit;Factor\n10;rm;0,6\n10;t;1,1\n10;fm;", [(6, None), (11, None), (10, None)]),
        ("Species;Quantity\nGran;40", [(None, None)]),
    ],
)
def test_columns_qualify_each_other(table, meant):
    assert volumes(f"Delivery: D-1\n{table}") == meant


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("m3fub;Bark\n1;over", "line 3.*its unit says under bark, and Bark says over"),
        ("Volume;Bark\n1;yes", "Write under or over"),
        ("m3fpb;m3fub\n1;2", "under bark, 2 m³, is more than"),
        ("m3t;Factor\n10;62", "factor 62 is not between 0.1 and 1"),
        ("m3t;Factor\n10;high", "factor, 'high', is not a number"),
        ("Species;Weight\nGran;10", "unit is not clear"),
        ("Volume;Unit\n1;m3\n2;MBF", "'MBF' is not a known unit"),
        ("Quantity;Unit\n10;rm\n10;t", "one factor cannot hold"),
        ("Tag;HS code\nA;4403\nB;44", "line 4: hs_heading"),
        (f"Tag;DDS;Verification no\nA;{A} {B};K7M2P9QX", "do not pair"),
        (f"Tag;DDS;Verification no\nA;{A};K7M2P9QX\nB;{A};K7M2P9QY", "two verification numbers"),
    ],
)
def test_a_line_that_could_be_misread_names_the_cause(table, cause):
    with pytest.raises(EndgrainError, match=cause):
        note(f"Delivery: D-1\n{table}", factor=0.6)


def test_a_chosen_heading_keeps_its_measure_and_a_tag_may_look_like_a_unit():
    text, chosen = "Delivery;Levererat (m3t) pb\nD;10", {"Levererat (m3t) pb": "volume_m3"}
    assert volumes(text, columns=chosen, factor=0.5) == [(5, "over")]
    read = note("Delivery: D-1\nSupplier;RM\nTag;Volume\nA1;1\nT;1\nFM3;1")
    assert (read.supplier, len(read.declared)) == ("RM", 3)


@pytest.mark.parametrize("said", ["Volume", "Measured volume"])
def test_a_tags_record_keeps_both_volumes(said):
    [log] = read_tagged_logs(f"Tag;{said} ub;{said} (m3sob)\nT;0,2;0,22".encode(), "logs.csv")
    assert (log.volume_m3, log.bark, log.under_bark_m3) == (0.22, "over", 0.2)
    assert log.volume_basis == (None if said == "Volume" else "measured")


def test_the_sample_harvesters_give_both_volumes(shared_data):
    files = sorted(path for path in (shared_data / "formats").rglob("*") if path.suffix == ".hpr")
    logs = [
        each for path in files for each in read_harvest(path.read_bytes(), "a.hpr", None) if each.volume_m3
    ]
    assert all(each.bark == "over" and each.under_bark_m3 <= each.volume_m3 for each in logs)
    assert {(each.volume_basis, each.measured_by) for each in logs} == {
        ("measured", "harvester"),
        (None, None),
    }


def test_lines_that_differ_have_their_own_marks_and_an_empty_claim_is_none():
    reading = Reading()
    read = note(
        "Delivery,Tag,Claim,Certificate,HS code\n"
        "D,A,FSC 100%; 100% PEFC certified,SCS-COC-01 / PEFC/05-22-19,4403 23\n"
        ",B,,SCS-COC-01,4403.21\n,C,-,,",
        reading,
    )
    assert [(line.claims, line.certificates, line.hs_heading) for line in read.declared] == [
        (["FSC 100%", "100% PEFC certified"], ["SCS-COC-01", "PEFC/05-22-19"], "440323"),
        ([], ["SCS-COC-01"], "440321"),
        ([], ["SCS-COC-01"], "440321"),
    ]
    assert (read.claim, "claim" in read.model_fields_set) == (None, True)
    assert "no claim for 2 of its 3 lines" in reading.notes[0]
    [shown] = differences({}, read.model_dump(mode="json", include={"declared"}))
    assert "1 with FSC 100%" in shown.after and "2 with no claim" in shown.after


def test_lines_that_agree_give_their_delivery_its_marks():
    read = note("Delivery;Tag;Claim;Cert;HS\nD;A;FSC Mix 70,5%;C-1;4403\nD;B;fsc mix 70,5%;;")
    assert (read.claim, read.certificate, read.hs_heading) == ("FSC Mix 70,5%", "C-1", "4403")
    assert read.declared == note("Delivery;Tag\nD;A\nD;B").declared
    both = note("Delivery;Species;FSC claim;PEFC claim\nD;Gran;100%;70% PEFC certified")
    assert (both.claim, both.lots[0].claims) == (
        "FSC 100%; 70% PEFC certified",
        ["FSC 100%", "70% PEFC certified"],
    )
    counted = note("Delivery;Pieces;Claim\nD;10;FSC 100%\nD;5;")
    assert (counted.claim, [lot.claims for lot in counted.lots]) == (None, [["FSC 100%"], []])


def test_a_line_break_parts_only_claims_that_each_name_their_scheme():
    read = note('Delivery,Tag,Claim\nD,A,"FSC 100%\nPEFC 70%"\nD,B,"100% PEFC\ncertified"')
    assert [line.claims for line in read.declared] == [["FSC 100%", "PEFC 70%"], ["100% PEFC certified"]]


@pytest.mark.parametrize(
    "form",
    [
        *("{}/{}", "{} / {}", "{} ({})", "{}({})", "{}:{}", "{}-{}", "{} {}", "{}, {}", "{};{}", "{}\n{}"),
        *("{} (verification number: {})", "Ref. {}, Verification no. {}", "DDS reference: {} VN:{}"),
    ],
)
def test_a_verification_number_is_never_a_second_reference(form):
    cell = f"{form.format(A, 'K7M2P9QX')}; {B}"
    for read in (note(f'Delivery,Tag,DDS reference\nD,1,"{cell}"'), Delivery(name="D", eudr_references=cell)):
        assert (read.eudr_references, read.verification_numbers) == ([A, B], {A: "K7M2P9QX"})


def test_eudr_numbers_have_their_own_columns():
    read = note(
        f"Delivery,Tag,DDS,Verification number,Declaration ID\nD,1,{A},K7M2P9QX,S-1\n,2,{B},,S-2\n,3,-,-,-"
    )
    assert (read.eudr_references, read.verification_numbers) == ([A, B], {A: "K7M2P9QX"})
    assert read.declaration_identifiers == ["S-1", "S-2"]
    assert Delivery(name="D", eudr_references="DDS/2026/1 REF-2, VER3").eudr_references == [
        "DDS/2026/1",
        "REF-2",
        "VER3",
    ]
