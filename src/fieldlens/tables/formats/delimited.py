"""CSV and its relatives, in any encoding and dialect."""

import csv
import io
import re
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from fieldlens.errors import Check, UserError
from fieldlens.tables.formats.grid import HEAD_ROWS, Source, header_position, table_below
from fieldlens.tables.formats.limits import within_limits
from fieldlens.tables.options import TableFile

_SNIFFED_LINES = 12
_COMMENT = re.compile(r"#+(\s|$)")
_ALIGNED_SUFFIXES = (".txt", ".dat", ".prn")  # files whose columns may be set off by spaces
# The detector judges by language, and a table's numbers and repeats drown its few words.
_NUMBERS_TO_SPACES = bytes.maketrans(b"0123456789.,;:-\t", b" " * 16)


def read_delimited(data: bytes, file: TableFile) -> list[Source]:
    name, data = file.name, _as_utf8(data, file.name, file.encoding)
    lines = [line.decode() for line in islice(io.BytesIO(data), HEAD_ROWS + (file.header or 0))]
    delimiter = file.delimiter or _delimiter(lines, name)
    if delimiter == " ":
        data = b"\n".join(b" ".join(line.split()) for line in data.splitlines())
        lines = [line.strip() for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    head = [(row, reader.line_num) for row in reader]
    position = header_position([row for row, _ in head], file.expected, file.header)
    if position is None:
        raise UserError(f"{name} holds no table: it is empty.")
    header, header_end = head[position]
    longest = max((len(row) for row, _ in head[position + 1 :]), default=0)
    while len(header) > max(longest, 1) and not header[-1].strip():  # it ends with a delimiter
        header = header[:-1]
    within_limits(name, data.count(b"\n") - header_end, len(header))
    start = sum(map(len, islice(io.BytesIO(data), header_end)))
    body, short, comments = _body(pa.py_buffer(data)[start:], delimiter, len(header), name)
    if len(body) and data.count(b'"', start) % 2 and "\n" in "".join(body.iloc[-1].dropna()):
        raise UserError(f"{name}: a quotation mark in row {len(body)} is never closed.")
    source = table_below(header, body, name)
    if comments:
        source = replace(source, removed=source.removed | {"comment": comments})
    if short := [row for row in short if row in source.frame.index]:
        message = (
            f"{name}: {len(short):,} rows have fewer cells than the header, first row "
            f"{short[0] + 1} below it. Their last columns are read as missing."
        )
        source = replace(source, checks=(Check("short_rows", message),))
    return [source]


def _as_utf8(data: bytes, name: str, encoding: str | None) -> bytes:
    import chardet

    words = b" ".join(dict.fromkeys(data.translate(_NUMBERS_TO_SPACES).split()))
    encoding = (
        encoding
        or chardet.detect(words, max_bytes=len(words) + 1, prefer_superset=True)["encoding"]
    )
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding or "utf-8").read()
    except (UnicodeError, LookupError) as error:
        raise UserError(
            f"{name} cannot be read as {encoding or 'any known'} text. If it is a table, name its "
            "encoding, as in dataset.encoding=cp1252, or save it as UTF-8."
        ) from error
    return text.removeprefix("\ufeff").replace("\0", "").encode()


def _delimiter(lines: list[str], name: str) -> str:
    import clevercsv

    candidates = ",;\t|" + " " * name.lower().endswith(_ALIGNED_SUFFIXES)
    below_titles = "".join(lines[-_SNIFFED_LINES:])
    dialect = clevercsv.Detector().detect(below_titles, delimiters=list(candidates))
    if dialect is None:
        raise UserError(
            f"It is unclear what separates the columns of {name}: set dataset.delimiter."
        )
    return dialect.delimiter or ","


def _body(
    data: pa.Buffer, delimiter: str, width: int, name: str
) -> tuple[pd.DataFrame, list[int], int]:
    """The cells, the positions of the rows that were too short, and the number of comments."""
    names = [str(position) for position in range(width)]
    if not data.size:
        return pd.DataFrame(columns=names, dtype="str"), [], 0
    ragged: dict[int, str] = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    body = arrow_csv.read_csv(
        data,
        # Only a single thread numbers the rows that it sets aside.
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
        arrow_csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=True, invalid_row_handler=set_aside
        ),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.large_string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    ).to_pandas()
    if not ragged:
        return body, [], 0
    are_labels = body.iloc[:, 0].str.startswith("# ").mean() > 1 / 2  # as in "# 12"
    comments = [at for at, text in ragged.items() if _COMMENT.match(text) and not are_labels]
    ragged |= dict.fromkeys(comments, "")
    rows = {
        at: _split(text, delimiter, width, f"{name}: row {at + 1}") for at, text in ragged.items()
    }
    body.index = np.setdiff1d(np.arange(len(body) + len(rows)), list(rows))
    padded = [row + [""] * (width - len(row)) for row in rows.values()]
    body = pd.concat([body, pd.DataFrame(padded, list(rows), names, "str")]).sort_index()
    return body, [at for at, row in rows.items() if len(row) < width], len(comments)


def _split(text: str, delimiter: str, width: int, where: str) -> list[str]:
    cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
    if any(cell.strip() for cell in cells[width:]):
        raise UserError(
            f"{where} below the header has {len(cells)} cells, but the header names {width}. Put "
            f"quotation marks around cells that hold {delimiter!r}, or set dataset.delimiter or "
            "dataset.header."
        )
    return cells[:width]
