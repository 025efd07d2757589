"""Writes the template that translations start from. Run it after changing any text that pages show."""

import io
import sys
from datetime import UTC, datetime
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import write_po

ROOT = Path(__file__).parent.parent
TEMPLATE = ROOT / "services/endgrain/console/locale/endgrain.pot"
METHODS = [("**.py", "python"), ("**.html", "jinja2.ext:babel_extract")]
OPTIONS = {"**.html": {"silent": "false", "trimmed": "true", "newstyle_gettext": "true"}}

# With no line numbers and a fixed date, it changes only when a message does.
catalogue = Catalog(project="endgrain", creation_date=datetime(2027, 1, 1, tzinfo=UTC), header_comment="")
for folder in ("services", "shared"):
    for *_, message, comments, context in extract_from_dir(
        ROOT / folder, METHODS, OPTIONS, comment_tags=["Translators:"], strip_comment_tags=True
    ):
        catalogue.add(message, auto_comments=comments, context=context)
written = io.BytesIO()
write_po(written, catalogue, width=110, sort_output=True)
if "--check" not in sys.argv:
    TEMPLATE.write_bytes(written.getvalue())
elif TEMPLATE.read_bytes() != written.getvalue():
    raise SystemExit(f"{TEMPLATE.name} is out of date. Run: python infra/extract_messages.py")
