"""Excel workbooks. Every cell is read as text, as it would be from the same sheet saved as CSV."""

import re
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time
from itertools import chain, groupby, islice
from typing import IO, Any

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.styles import Alignment
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from folkmoot.errors import InputError
from folkmoot.tables.grid import TOP, find_header, name_columns, read_grid
from folkmoot.tables.row import Form, Layout, Row, Table, fold

MAX_UNPACKED = 2_000_000_000
MAX_CELL = 32_767

_CALCULATE_ON_LOAD = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
_GROUPED = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_ZEROS = re.compile("00+")
# How a workbook spells a character that XML cannot hold, such as a carriage return.
_ESCAPE = re.compile("_x(00[01][0-9A-Fa-f])_")
_UNWRITABLE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")
# A drop-down list is one quoted string of up to 255 characters, with commas between its entries.
_LISTABLE = re.compile(r'\w[^",\x00-\x1f\ufffe\uffff]*')
_WRAPPED = Alignment(wrap_text=True, vertical="top")

_Cells = tuple[int, list[str], Sequence[Any]]


def read_xlsx(file: IO[bytes], name: str, wanted: Sequence[str], sheet: str | None) -> Table:
    with _damage(name), warnings.catch_warnings(action="ignore"):
        archive = zipfile.ZipFile(file)
        _require_workbook(archive, name)
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        uncalculated = _is_uncalculated(archive)
    if sheet is None:
        sheets = [page for page in book.worksheets if page.sheet_state == "visible"]
    elif not (sheets := [page for page in book.worksheets if fold(page.title) == fold(sheet)]):
        raise InputError(f"{name} has no sheet {sheet!r}. Its sheets are {', '.join(book.sheetnames)}.")
    guesses = []
    for page in sheets:
        rows = _rows(page, name)
        top = list(islice(rows, TOP))
        widest = max((len(texts) for _, texts, _ in top), default=0)
        if found := find_header([texts + [""] * (widest - len(texts)) for _, texts, _ in top], wanted):
            # Any sheet with the required column may hold rows, so none of them is passed over in silence.
            has_required = any(fold(cell) in map(fold, wanted[:1]) for cell in top[found.place][1])
            fit = len(wanted) + 1 if has_required else found.names
            guesses.append((fit, page.title, top[found.place :], rows, top[: found.place]))
    if not guesses:
        return Table(Layout("xlsx"), (), iter(()))
    most = max(guess[0] for guess in guesses)
    best = [guess for guess in guesses if guess[0] == most]
    if len(best) > 1:
        titles = ", ".join(repr(guess[1]) for guess in best)
        raise InputError(f"{name} has a table on each of the sheets {titles}. Choose one with --sheet.")
    _, title, top, rows, above = best[0]
    width = max(place for _, texts, _ in top for place, text in enumerate(texts, 1) if text.strip())
    header = (top[0][1] + [""] * width)[:width]
    columns = name_columns(header, wanted, name)
    layout = Layout("xlsx", tuple(header), sheet=title)
    rows = _with_values(chain(top, rows), _formulas(file, title, name), uncalculated, name)
    next(rows)
    return Table(layout, columns, read_grid(rows, header, columns, name), [texts for _, texts, _ in above])


def with_clear_numbers(table: Table, keep: Collection[str]) -> Iterator[Row]:
    """A workbook's rows, with a number such as 12.125 spelled 12.1250, but for the columns to `keep`.

    As text, the first could also mean twelve thousand, and a rule could not tell that it was a number.
    """
    for row, cells in table.records:
        clear = {
            column: f"{row.values[column]}0"
            for column, cell in zip(table.columns, cells, strict=False)
            if isinstance(cell.value, float) and column not in keep and _GROUPED.fullmatch(row.values[column])
        }
        yield Row(row.number, {**row.values, **clear}) if clear else row


def _require_workbook(archive: zipfile.ZipFile, name: str) -> None:
    parts = archive.namelist()
    if "content.xml" in parts and "mimetype" in parts:
        raise InputError(f"{name} is an OpenDocument file (.ods), not an Excel one. Save it as .xlsx or CSV.")
    if "xl/workbook.bin" in parts:
        raise InputError(f"{name} is a binary workbook (.xlsb). Save it as .xlsx or CSV.")
    if not any(part.startswith("xl/") for part in parts):
        raise InputError(
            f"{name} is a zip archive with no Excel workbook in it. Unpack it or, if it is a document of "
            "another program such as Numbers, export it as .xlsx or CSV."
        )
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
        raise InputError(f"{name} unpacks to over {MAX_UNPACKED:,} bytes. Save it as CSV.")


def _is_uncalculated(archive: zipfile.ZipFile) -> bool:
    """Whether the program that wrote the workbook left its formulas for Excel to work out.

    openpyxl cannot tell, because it takes the setting to be on wherever a file leaves it out.
    """
    part = "xl/workbook.xml"
    return part in archive.namelist() and bool(_CALCULATE_ON_LOAD.search(archive.read(part)))


def _formulas(file: IO[bytes], title: str, name: str) -> Iterator[tuple[int, Sequence[Any]]]:
    """The numbered rows of a sheet with formulas in place of their values. Nothing is read until asked."""
    with _damage(name):
        with warnings.catch_warnings(action="ignore"):
            page = openpyxl.load_workbook(file, read_only=True, keep_links=False)[title]
        page.reset_dimensions()
        yield from enumerate(page.iter_rows(), 1)


def _with_values(
    rows: Iterable[_Cells], formulas: Iterator[tuple[int, Sequence[Any]]], uncalculated: bool, name: str
) -> Iterator[_Cells]:
    """Pass the rows on, but refuse a formula that was never worked out.

    openpyxl stores no value for one. XlsxWriter stores 0, which would pass for a real amount.
    """
    placeholders = (None, 0) if uncalculated else (None,)
    for number, texts, cells in rows:
        doubtful = [
            c for c in cells if c.value in placeholders and c.data_type == "n" and c is not EMPTY_CELL
        ]
        if doubtful:
            written = next(row for at, row in formulas if at == number)
            if cell := next((c for c in doubtful if written[c.column - 1].data_type == "f"), None):
                raise InputError(
                    f"{name}, cell {cell.coordinate} has a formula with no stored value. Open the file in "
                    "Excel or LibreOffice, recalculate it and save it, or write values in place of formulas."
                )
        yield number, texts, cells


@contextmanager
def _damage(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise
        raise InputError(
            f"{name} is damaged or is not an Excel workbook ({type(error).__name__}). Save it again as .xlsx."
        ) from None


def _rows(page: Any, name: str) -> Iterator[_Cells]:
    page.reset_dimensions()  # some programs state a wrong size, which would cut rows off
    with _damage(name):
        for number, cells in enumerate(page.iter_rows(), 1):
            yield number, [_text(cell) for cell in cells], cells


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        # A sheet shows 15 digits, and 007 may be the number 7 in the format 000.
        text = str(value) if isinstance(value, int) else f"{value:.15g}"
        return text.zfill(len(cell.number_format)) if _ZEROS.fullmatch(cell.number_format) else text
    if isinstance(value, datetime) and value.time() == time():
        return date.isoformat(value)
    return str(value)


def write_xlsx(
    file: IO[bytes], title: str, rows: Iterable[Sequence[Any]], form: Form | None = None, first: int = 2
) -> None:
    """A cell that was read from a workbook keeps its type and number format. Text is always text.

    `first` is the number of the first row below the header.
    """
    book = openpyxl.Workbook(write_only=True)
    page = book.create_sheet(title)
    if form:
        _set_out(page, form, first)

    def copy(source: Any) -> Any:
        value = getattr(source, "value", source)
        if isinstance(value, str):
            if len(value) > MAX_CELL:
                raise InputError(f"Excel cannot hold a cell of over {MAX_CELL:,} characters. Write CSV.")
            cell = WriteOnlyCell(page, _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", value))
            cell.data_type = "s"
        else:
            cell = WriteOnlyCell(page, value)
        if (shown_as := getattr(source, "number_format", None)) and shown_as != "General":
            cell.number_format = shown_as
        if form:  # as text, or Excel would turn an answer such as 1/2 into a date
            cell.alignment = _WRAPPED
            cell.number_format = "General" if value else "@"
        return cell

    for row in rows:
        page.append([copy(cell) for cell in row])
    book.save(file)


def _set_out(page: Any, form: Form, first: int) -> None:
    page.freeze_panes = f"A{first}"
    for column, width in enumerate(form.widths, 1):
        page.column_dimensions[get_column_letter(column)].width = width
    letter = get_column_letter(form.column)
    for choices, run in groupby(enumerate(form.choices, first), key=lambda row: row[1]):
        rows, listed = [number for number, _ in run], ",".join(choices)
        if 0 < len(listed) <= 255 and all(map(_LISTABLE.fullmatch, choices)):
            cells = f"{letter}{rows[0]}:{letter}{rows[-1]}"
            page.data_validations.append(DataValidation("list", f'"{listed}"', allow_blank=True, sqref=cells))
