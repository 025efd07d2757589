"""The commands with which a person decides."""

from collections.abc import Callable
from typing import Annotated

import typer

from endgrain.cli.custody.asking import (
    PANEL,
    LogOption,
    WhoOption,
    WhyOption,
    checked_name,
    read_records,
    show,
    write_records,
)
from endgrain.cli.output import JsonOption
from endgrain.custody.common.words import Action, FlagKind
from endgrain.custody.formats.faults import blaming

review = typer.Typer(no_args_is_help=True, help="Confirm, reject, relink, dismiss or undo, with who and why.")

FaceArgument = Annotated[
    str, typer.Argument(callback=checked_name, help="A face's number, or the id of a log that has only one.")
]


def register(app: typer.Typer) -> None:
    app.add_typer(review, name="review", rich_help_panel=PANEL)


@review.command("list")
def waiting(as_json: JsonOption = False) -> None:
    """List the faces that wait for a person."""
    from endgrain.cli.custody.log_views import show_doubts
    from endgrain.custody.answers.log_chain import review_queue
    from endgrain.custody.common.paging import every

    with read_records() as connection:
        show(every(lambda after: review_queue(connection, after, 200)), as_json, show_doubts)


def _linking(action: Action) -> Callable[..., None]:
    def command(
        face: FaceArgument,
        why: WhyOption,
        log: LogOption = None,
        who: WhoOption = "",
        as_json: JsonOption = False,
    ) -> None:
        _rule(face, who, as_json, action=action, log=log, why=why)

    return command


for _action, _help in (
    (Action.CONFIRM, "The face is of the log that it resembles, or of --log."),
    (Action.REJECT, "The face is not of the log that it resembles or is linked to, or not of --log."),
    (Action.RELINK, "The face leaves its log, and joins --log."),
):
    review.command(_action.value, help=_help)(_linking(_action))


@review.command()
def dismiss(
    face: FaceArgument,
    flag: FlagKind,
    why: WhyOption,
    digest: Annotated[
        str | None, typer.Option(help="Only the flag with this digest, as `flags --json` gives it.")
    ] = None,
    who: WhoOption = "",
    as_json: JsonOption = False,
) -> None:
    """Accept what a flag says as being in order. New evidence raises it again."""
    _rule(face, who, as_json, action=Action.DISMISS, flag=flag, digest=digest, why=why)


@review.command()
def undo(
    number: Annotated[int, typer.Argument(min=1, max=10**18, help="The review's number.")],
    why: WhyOption,
    who: WhoOption = "",
    as_json: JsonOption = False,
) -> None:
    """Take a decision back. Both stay on record."""
    from endgrain.cli.custody.log_views import show_reviews
    from endgrain.custody.linking import review

    with blaming("The undo is not recorded"):
        reason = review.Undoing(why=why)
    with write_records(who) as connection:
        done = review.undo(connection, number, who, reason.why)
    show([done], as_json, show_reviews)


@review.command()
def decided(as_json: JsonOption = False) -> None:
    """List what people have decided, newest first."""
    from endgrain.cli.custody.log_views import show_reviews
    from endgrain.custody.common.paging import every
    from endgrain.custody.linking.review import list_reviews

    with read_records() as connection:
        show(every(lambda after: list_reviews(connection, after)), as_json, show_reviews)


def _rule(face: str, who: str, as_json: bool, **asked: object) -> None:
    from endgrain.cli.custody.log_views import show_reviews
    from endgrain.custody.linking.names import only_face_of
    from endgrain.custody.linking.review import Ruling, rule

    with write_records(who) as connection:
        with blaming("The decision is not recorded"):
            ruling = Ruling.model_validate(
                {"face": face if face.isdigit() else only_face_of(connection, face), **asked}
            )
        done = rule(connection, ruling, who)
    show([done], as_json, show_reviews)
