"""What pages call the values that the API gives by their codes."""

from endgrain.basics.text import N_, _

WORDS = {
    # Stages
    "forest": N_("forest"),
    "stump": N_("stump"),
    "yard": N_("yard"),
    "sawmill": N_("sawmill"),
    "disc": N_("disc"),
    "leaf": N_("leaf"),
    # A photo's status, and a face's verdict
    "pending": N_("being read"),
    "done": N_("done"),
    "duplicate": N_("sent before"),
    "rejected": N_("refused"),
    "failed": N_("failed"),
    "withdrawn": N_("withdrawn"),
    "match": N_("linked"),
    "review": N_("in review"),
    "no_match": N_("recorded"),
    "unusable": N_("retake"),
    # Evidence
    "surface": N_("surface"),
    "rings": N_("rings"),
    "embedding": N_("embedding"),
    "same_cut": N_("same cut"),
    "new_cut": N_("new cut"),
    "mirrored": N_("mirrored"),
    # A delivery's lines
    "matched": N_("matched"),
    "missing": N_("missing"),
    "extra": N_("extra"),
    "other_site": N_("from another site"),
    "flagged": N_("flagged"),
    # Decisions
    "confirm": N_("same log"),
    "reject": N_("different logs"),
    "relink": N_("relinked"),
    "dismiss": N_("flag dismissed"),
    "undo": N_("undoes"),
    # Proposals, and the fields that they change
    "open": N_("waiting"),
    "accepted": N_("accepted"),
    "refused": N_("refused"),
    "retracted": N_("retracted"),
    "proposed": N_("proposed"),
    "tag": N_("tag"),
    "area_ha": N_("stated area, ha"),
    "permit_volume_m3": N_("permitted volume, m³"),
    "volume_m3": N_("volume, m³"),
    "length_cm": N_("length, cm"),
    "diameter_mm": N_("diameter, mm"),
    "eudr_reference": N_("EUDR reference"),
    "eudr_references": N_("earlier statements"),
    "verification_numbers": N_("verification numbers"),
    "declaration_identifiers": N_("declaration identifiers"),
    "hs_heading": N_("HS heading"),
    "under_bark_m3": N_("volume under bark, m³"),
    "pefc_claim": N_("PEFC claim"),
    "pefc_certificate": N_("PEFC certificate"),
    "under": N_("under bark"),
    "over": N_("over bark"),
    "harvester": N_("harvester"),
    # Records, and how totals are grouped
    "site": N_("site"),
    "sites": N_("sites"),
    "delivery": N_("delivery"),
    "deliveries": N_("deliveries"),
    "log": N_("log"),
    "logs": N_("logs"),
    "stem": N_("stem"),
    "stems": N_("stems"),
    "species": N_("species"),
    "supplier": N_("supplier"),
    "measured": N_("measured"),
    "declared": N_("declared"),
    "added": N_("added"),
    "changed": N_("changed"),
    "replaced": N_("replaced"),
    "day": N_("day"),
    "week": N_("week"),
    "month": N_("month"),
    "quarter": N_("quarter"),
    "year": N_("year"),
    "day-first": N_("day first"),
    "month-first": N_("month first"),
    # Map layers
    "protected": N_("protected areas"),
    "forest_loss": N_("forest loss"),
    # A camera's source and its state
    "folder": N_("folder"),
    "bucket": N_("bucket"),
    "video": N_("video"),
    "stream": N_("stream"),
    "working": N_("working"),
    "waiting": N_("waiting"),
    "silent": N_("silent"),
    "faulty": N_("faulty"),
    "switched_off": N_("switched off"),
    # Roles
    "camera": N_("camera"),
    "auditor": N_("auditor"),
    "manager": N_("manager"),
    "admin": N_("admin"),
    "forester": N_("forester"),
    "receiver": N_("receiver"),
    "inspector": N_("inspector"),
    # Topics of the history
    "photos": N_("photos"),
    "corrections": N_("corrections of photos"),
    "links": N_("comparisons and links"),
    "reviews": N_("people's decisions"),
    "records": N_("records"),
    "administration": N_("tokens and settings"),
}
GRADES = {
    "proven": N_("origin proven"),
    "attested": N_("origin attested"),
    "claimed": N_("origin claimed"),
    "recorded": N_("origin by record"),
    "none": N_("no known origin"),
}
GAPS = {
    "no_origin": N_("No origin"),
    "no_site": N_("No site"),
    "not_proven": N_("Origin not shown"),
    "unseen": N_("Not seen"),
    "disputed": N_("In doubt"),
    "no_plot": N_("No plot"),
    "not_approved": N_("Plot not approved"),
    "no_species": N_("No species"),
    "no_volume": N_("No volume"),
    "no_logs": N_("No logs"),
    "photos": N_("Photos not counted"),
    "no_date": N_("No date"),
    "no_reference": N_("No reference"),
    "received_twice": N_("Received twice"),
    "count": N_("More logs than declared"),
    "exceeds_size": N_("Declared volume exceeds its size"),
}


def words(code: str) -> str:
    """A code that has no words, such as a column's name in a file, is shown as it is."""
    return _(WORDS[code]) if code in WORDS else code.replace("_", " ")


def grade_words(grade: str) -> str:
    return _(GRADES[grade])


def gap_words(kind: str) -> str:
    return _(GAPS[kind]) if kind in GAPS else words(kind)
