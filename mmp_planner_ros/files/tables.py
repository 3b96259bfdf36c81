"""Tables as people and tools save them: any separator, title lines, and decimal points or commas."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from typing import TextIO

from ..errors import MmpError
from ..limits import require_within
from .reading import number, quoted

SEPARATORS = ",;\t| "  # the space stands for any run of blanks
_LINE_LENGTH = 100_000
_FARTHEST = 1e9  # metres
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_FORMULA = re.compile(r"'*\s*[=+\-@]")


def lines_of(text: TextIO) -> Iterator[str]:
    while line := text.readline(_LINE_LENGTH + 1):
        require_within("characters in a line", len(line), _LINE_LENGTH)
        if "\0" in line:
            raise MmpError("this is not UTF-8 text; save it as CSV in UTF-8")
        yield line


def numbered_rows(lines: Iterable[str], separator: str, first: int) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with its line number. `lines` start at line `first`."""
    if separator == " ":
        lines = (" ".join(line.split()) for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            if "".join(row).strip():
                yield first + reader.line_num - 1, row
    except csv.Error as error:
        raise MmpError(f"line {first + reader.line_num - 1}: {error}") from error


def cells_of(line: str, separator: str) -> list[str]:
    """The cells of a single line, however it is quoted."""
    if separator == " ":
        return line.split()
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def headings_of(line: str, separator: str) -> list[str]:
    """The cells of a header, which may be commented out. A unit in brackets stays with its heading."""
    return cells_of(re.sub(r"\s+([(\[])", r"\1", line.strip(" #%")), separator)


def decimal(text: str) -> float | None:
    return number(text.replace(",", "."))


def text_cell(text: str) -> str:
    """A cell that a spreadsheet never runs as a formula, whichever separator it expects."""
    if _FORMULA.match(text) and number(text) is None:
        text = f"'{text}"
    return '"{}"'.format(text.replace('"', '""')) if re.search(r'[,;|"\t\r\n]', text) else text


def cell_text(cell: str) -> str:
    """The text that `text_cell` wrote."""
    text = " ".join(cell.split())
    return text.removeprefix("'") if _FORMULA.match(text) else text


class Numbers:
    """Reads one table's numbers, which may have decimal points or decimal commas but not both."""

    def __init__(self, separator: str) -> None:
        self.examples: dict[str, str] = {}  # of each mark met
        self.comma_is_decimal = separator == ";"

    def read(self, column: str, text: str) -> float:
        value = decimal(text)
        if value is None or abs(value) >= _FARTHEST:
            unit = "degrees" if column.endswith("itude") else "metres"
            raise MmpError(f"{column} must be a plain number of {unit}, not {quoted(text)}")
        if "," in text:
            self.examples.setdefault(",", text)
            self.comma_is_decimal = self.comma_is_decimal or not _MAYBE_THOUSANDS.fullmatch(text)
        elif "." in text:
            self.examples.setdefault(".", text)
        if len(self.examples) > 1:
            both = " and ".join(map(quoted, self.examples.values()))
            raise MmpError(f"{both} mix commas and points; use one decimal mark and no thousands separators")
        return value

    def require_one_meaning(self) -> None:
        if "," in self.examples and not self.comma_is_decimal:
            raise MmpError(
                f"the comma in {quoted(self.examples[','])} may mark thousands; use decimal points"
            )
