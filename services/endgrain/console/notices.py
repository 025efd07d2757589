"""What a form says when a supplier's change has to wait for another's decision."""

from endgrain.console.translation import _, ngettext


def saved_or_proposed(saved: str, proposed: int | None) -> tuple[str, str]:
    """A notice and its tone."""
    if not proposed:
        return saved, "plain"
    return _(
        "Nothing is changed yet. Your change is a proposal, which waits for the receiver or the host."
    ), "wait"


def partly_proposed(done: str | None, proposed: int) -> tuple[str, str]:
    """For a change to several photos or records. `done` tells of those that are changed, if any is."""
    if not proposed:
        return done or _("Nothing is changed."), "plain"
    waits = ngettext(
        "%(num)d change is a proposal, which waits for the receiver or the host.",
        "%(num)d changes are proposals, which wait for the receiver or the host.",
        proposed,
    )
    return f"{done or _('Nothing is changed yet.')} {waits % {'num': proposed}}", "wait"
