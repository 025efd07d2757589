"""The words of an entry's summary."""

from endgrain.basics.text import N_

NOUNS = {
    "photos": N_("Photo"),
    "faces": N_("Face"),
    "reviews": N_("Review"),
    "sites": N_("Site"),
    "deliveries": N_("Delivery"),
    "tagged_logs": N_("Tagged log"),
    "species_names": N_("Species name"),
    "unloadings": N_("Unloading"),
    "line_logs": N_("Scanned log"),
    "map_layers": N_("Map layer"),
    "calibrations": N_("Calibration"),
    "organisations": N_("Organisation"),
    "tokens": N_("Token"),
    "staff": N_("Member of staff"),
}
CHANGES = {
    "insert": N_("added"),
    "update": N_("changed"),
    "delete": N_("removed"),
    "amended": N_("amended"),
    "withdrawn": N_("withdrawn"),
    "erased": N_("erased"),
    "confirm": N_("confirmed a link"),
    "reject": N_("rejected a link"),
    "relink": N_("relinked a face"),
    "dismiss": N_("dismissed a flag"),
    "undo": N_("undid a decision"),
}
OUTCOMES = {
    "pending": N_("Photo %(photo)s is queued again"),
    "done": N_("Photo %(photo)s is done"),
    "duplicate": N_("Photo %(photo)s is a duplicate"),
    "rejected": N_("Photo %(photo)s is refused"),
    "failed": N_("Photo %(photo)s has failed"),
}
VERDICTS = {
    "match": N_("Face %(face_id)s is linked in %(log)s"),
    "review": N_("Face %(face_id)s of %(log)s waits for review"),
    "no_match": N_("Face %(face_id)s is recorded as %(log)s"),
    "unusable": N_("Face %(face_id)s cannot be used"),
}
CLOSINGS = {
    "close": N_("%(name)s closed, as version %(version)s"),
    "reopen": N_("%(name)s reopened, after version %(version)s"),
}
REGION_MARKED = N_("Region of the camera %(name)s marked")
REGION_CLEARED = N_("Region of the camera %(name)s cleared")
PROPOSALS = {
    "open": N_("Proposal %(id)s made for %(key)s"),
    "accepted": N_("Proposal %(id)s for %(key)s accepted"),
    "refused": N_("Proposal %(id)s for %(key)s refused"),
    "retracted": N_("Proposal %(id)s for %(key)s retracted"),
}
