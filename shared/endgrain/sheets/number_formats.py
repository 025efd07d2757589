"""What an Excel number format makes of a number: a date, a code such as 000123, or just the number."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

from endgrain.sheets.cells import code, number

BUILT_IN = {
    **{1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%"},
    **dict.fromkeys((*range(14, 18), 22, *range(27, 32), 36, *range(50, 59)), "y"),
    **dict.fromkeys((*range(18, 22), *range(32, 36), 45, 46, 47), "h"),
}
"""A workbook does not spell these out. Of dates and times, only which they are matters here."""
LONGEST = 255
PART = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|.', re.DOTALL)
GENERAL = re.compile(r'general(?=[^"]*("[^"]*"[^"]*)*$)', re.IGNORECASE)
"""Outside quotes, it stands for the number's digits."""
PLACES = ("0", "#")
SECONDS_A_DAY = 86_400


class NumberFormat:
    def __init__(self, written: str, is_from_1904: bool = False) -> None:
        parts = PART.findall(GENERAL.sub("0." + "#" * 9, written[:LONGEST]))
        own = parts[: parts.index(";")] if ";" in parts else parts  # the rest is for negative numbers
        marks = "".join(part for part in own if len(part) == 1).lower()
        self._is_time = bool(re.search("[dmyhs]", marks))
        is_plain = written.lower() == "general" or re.search(r"[?@]|e[-+]", marks)
        self._is_code = bool(re.search("[0#]", marks)) and not is_plain
        # Padding and colours show nothing, and the mark between thousands is the reader's own.
        own = [part for part in own if part[0] not in "_*[,"]
        point = own.index(".") if "." in own else len(own)
        self._whole, self._fraction = own[:point], own[point + 1 :]
        self._decimals, self._scale = sum(map(self._fraction.count, PLACES)), 100 if "%" in own else 1
        self._has_condition = any(re.match(r"\[[<=>]", part) for part in parts)
        self._epoch = datetime(1904, 1, 1) if is_from_1904 else datetime(1899, 12, 30)

    def cell(self, value: float) -> str:
        if self._is_time and value >= 0:
            with suppress(OverflowError):
                return self._time(value)
        if self._is_code:
            return code(value, None if self._has_condition else self._shown(value))
        return number(value)

    def _time(self, days: float) -> str:
        time = self._epoch + timedelta(seconds=round(days * SECONDS_A_DAY, 3))
        return (time.time() if days < 1 else time.date() if days.is_integer() else time).isoformat()

    def _shown(self, value: float) -> str:
        whole, _, fraction = f"{value * self._scale:.{self._decimals}f}".partition(".")
        before = _filled(self._whole[::-1], whole.lstrip("0")[::-1])[::-1]
        after = _filled(self._fraction, fraction.rstrip("0"))
        point = "." if fraction.strip("0") or "0" in self._fraction else ""
        return "".join([*before, point, *after]).strip()


def _filled(parts: list[str], digits: str) -> list[str]:
    """Both run outwards from the decimal point. The last place takes all the digits that are left."""
    places, shown = sum(map(parts.count, PLACES)), list[str]()
    for part in parts:
        if part in PLACES:
            places -= 1
            own, digits = (digits[:1], digits[1:]) if places else (digits, "")
            shown += own or part.strip("#")
        else:
            shown.append(part[1:-1] if part[0] == '"' else part[-1])
    return shown
