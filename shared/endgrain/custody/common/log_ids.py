"""Log ids, such as L-7K2M9Q4X.

Every face gets an id of its own, and a log goes by the id of one of its faces; see linking/identity.py. So an
id never stops resolving: it leads to its face, and from there to whichever log that face is in now.
"""

import re
import secrets

ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"  # Crockford's base 32, which has no look-alike letters
LOOK_ALIKES = str.maketrans("OIL", "011")
LENGTH = 8


def new_log_id() -> str:
    return "L-" + "".join(secrets.choice(ALPHABET) for _ in range(LENGTH))


def parse_log_id(text: str) -> str | None:
    """Read an id as a person may type it, in any case."""
    found = re.fullmatch(rf"L-([0-9A-Z]{{{LENGTH}}})", text.strip().upper())
    return f"L-{found[1].translate(LOOK_ALIKES)}" if found else None
