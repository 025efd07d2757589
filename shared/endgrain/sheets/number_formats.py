"""What an Excel number format makes of a number: a date, a code such as 000123, or just the number."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

from endgrain.sheets.cells import code, number

BUILT_IN = {
    **dict.fromkeys((*range(14, 18), 22, *range(27, 32), 36, *range(50, 59)), "y"),
    **dict.fromkeys((*range(18, 22), *range(32, 36), 45, 46, 47), "h"),
}
"""A workbook does not spell these out. Only whether they are dates or times matters here."""
LONGEST = 255
PART = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|.', re.DOTALL)
GENERAL = re.compile(r'general(?=[^"]*("[^"]*"[^"]*)*$)', re.IGNORECASE)
"""Outside quotes, it stands for the number's digits."""
SECONDS_A_DAY = 86_400


class NumberFormat:
    def __init__(self, written: str, is_from_1904: bool = False) -> None:
        parts = PART.findall(GENERAL.sub("#", written[:LONGEST]))
        self._parts = parts[: parts.index(";")] if ";" in parts else parts  # the rest is for negative numbers
        marks = "".join(part for part in self._parts if len(part) == 1).lower()
        self._is_time = bool(re.search("[dmyhs]", marks))
        is_whole = re.search("[0#]", marks) and not re.search(r"[.,%?@]|e[-+]", marks)
        self._is_code = bool(is_whole) and len(self._parts) > 1
        self._has_condition = any(re.match(r"\[[<=>]", part) for part in parts)
        self._epoch = datetime(1904, 1, 1) if is_from_1904 else datetime(1899, 12, 30)

    def cell(self, value: float) -> str:
        if self._is_time and value >= 0:
            with suppress(OverflowError):
                return self._time(value)
        if self._is_code and value.is_integer():
            return code(value, None if self._has_condition else self._shown(f"{value:.0f}"))
        return number(value)

    def _time(self, days: float) -> str:
        time = self._epoch + timedelta(seconds=round(days * SECONDS_A_DAY, 3))
        return (time.time() if days < 1 else time.date() if days.is_integer() else time).isoformat()

    def _shown(self, digits: str) -> str:
        """Digits fill their places from the right, and the first place takes all that are left."""
        places = sum(part in ("0", "#") for part in self._parts)
        shown = []
        for part in reversed(self._parts):
            if part in ("0", "#"):
                places -= 1
                own, digits = (digits[-1:], digits[:-1]) if places else (digits, "")
                shown.append(own or part.strip("#"))
            elif part[0] not in "_*[":  # padding, and colours
                shown.append(part[1:-1] if part[0] == '"' else part[-1])
        return "".join(reversed(shown)).strip()
