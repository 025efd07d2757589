"""Routes for a person's decisions."""

from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import AfterId, AfterLog, Id, Limit
from endgrain.custody.answers.log_chain import Doubt, review_queue
from endgrain.custody.common.paging import PAGE, Page
from endgrain.custody.common.words import Right
from endgrain.custody.linking import review
from endgrain.custody.linking.review import Review, Ruling, Undoing
from endgrain.custody.linking.settling import reading, writing

readers, managers = (guarded(right, tags=["Review"]) for right in (Right.READ, Right.MANAGE))


@readers.get("/queue")
def queue(backend: Servers, after: AfterLog = None, limit: Limit = PAGE) -> Page[Doubt]:
    """The faces that wait for a person, each with its likeliest partner."""
    with reading(backend.database) as connection:
        return review_queue(connection, after, limit)


@readers.get("/reviews")
def reviews(backend: Servers, after: AfterId = None, limit: Limit = PAGE) -> Page[Review]:
    """What people have decided, newest first."""
    with reading(backend.database) as connection:
        return review.list_reviews(connection, after, limit)


@managers.post("/reviews", status_code=201)
def decide(backend: Servers, caller: Caller, ruling: Ruling) -> Review:
    """Confirm, reject or relink a face, or dismiss one of its flags."""
    with writing(backend.database, caller.name) as connection:
        return review.rule(connection, ruling, caller.name)


@managers.post("/reviews/{number}/undo", status_code=201)
def undo(backend: Servers, caller: Caller, number: Id, reason: Undoing) -> Review:
    """Take a decision back. Both stay on record."""
    with writing(backend.database, caller.name) as connection:
        return review.undo(connection, number, caller.name, reason.why)
