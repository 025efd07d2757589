"""The demo's last step: its month is closed and signed, and the statement is checked."""

from pathlib import Path

from endgrain.cli.custody.asking import new_file
from endgrain.cli.demo.chain import ago
from endgrain.cli.demo.run import WHO
from endgrain.cli.output import say
from endgrain.custody.closing import signing
from endgrain.custody.closing.issuing import write_statement
from endgrain.custody.closing.periods import Asked
from endgrain.custody.closing.preview import Preview, preview_of
from endgrain.custody.proof.dossier.key import signing_key
from endgrain.custody.proof.dossier.label import label_of
from endgrain.custody.proof.dossier.seal import public_hex, signer_of
from endgrain.custody.reports.accounts import accounting
from endgrain.servers.backend import Backend


def sign_month(backend: Backend, folder: Path) -> None:
    asked = Asked(month=f"{ago(0):%Y-%m}")
    with accounting(backend.database) as connection:
        preview = preview_of(connection, asked.period(connection))
    version = signing.close(backend, signing.Close(**dict(asked), digest=preview.digest, early=True), WHO)
    folder.mkdir(exist_ok=True)
    statement = folder / f"statement-{version.name}.zip"
    with new_file(statement) as out:
        write_statement(backend, out, version.id)
    with statement.open("rb") as saved:  # either raises if the file does not hold
        signer_of(saved, public_hex(signing_key(backend.database)))
        label_of(saved)
    say(f"\nThe month {version.name} is closed and signed. {_figures(preview)}")
    say(f"Its statement verifies with the mill's key, and is in {statement}.")


def _figures(preview: Preview) -> str:
    total = preview.figures.total
    grades = ", ".join(f"{each.volume_m3:.2f} {grade}" for grade, each in total.grades.items() if each.logs)
    return (
        f"The mill received {total.received.logs} logs and {total.received.volume_m3:.2f} m³"
        f" (by origin: {grades}). Open matters that stand in it: {len(preview.open)}."
    )
