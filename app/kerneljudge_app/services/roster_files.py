"""Reads a roster from a CSV file, as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from kerneljudge_app.store import names
from kerneljudge_app.store.refusals import Invalid
from kerneljudge_app.store.rosters import Listed

MAX_PEOPLE = 5000
_MAX_CELL_LENGTH, _LINES_ABOVE_HEADER = 200, 20
_HEADINGS = {  # Headings are compared in lower case, with only their letters and digits.
    "roster_id": ("id", "rosterid", "studentid", "studentnumber", "employeeid", "学号", "工号", "编号"),
    "user": ("user", "username", "account", "login", "用户名", "账号"),
    "email": ("email", "emailaddress", "mail", "邮箱", "电子邮箱", "电子邮件"),
    "full_name": ("name", "fullname", "姓名"),
    "team": ("team", "teamname", "group", "队伍", "队名", "小组"),
}
_FIELDS = {heading: field for field, headings in _HEADINGS.items() for heading in headings}
_JOINERS = dict.fromkeys((0x200C, 0x200D))  # Names in Persian and in Indian scripts contain these invisible joiners.
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)


def read(content: bytes, encoding: str) -> list[Listed]:
    people: list[Listed] = []
    seen: dict[tuple[str, str], int] = {}
    for person in _people(_decoded(content, encoding)):
        for kind, value in (("id", person.roster_id), ("user", names.fold(person.user)), ("email", person.email)):
            if value and (first := seen.setdefault((kind, value), person.line)) != person.line:
                raise Invalid(
                    "Lines {first} and {line} both have {value!r}.", first=first, line=person.line, value=value
                )
        people.append(person)
        if len(people) > MAX_PEOPLE:
            raise Invalid("A roster has at most {limit:,} people.", limit=MAX_PEOPLE)
    return people


def _decoded(content: bytes, encoding: str) -> str:
    try:
        return content.decode(encoding).removeprefix("\N{BYTE ORDER MARK}")
    except UnicodeError as error:
        raise Invalid(
            "The file is not text in {encoding}. Save it as CSV UTF-8, or choose its encoding.", encoding=encoding
        ) from error
    except (LookupError, ValueError) as error:
        raise Invalid("There is no encoding {encoding!r}.", encoding=encoding[:40]) from error


def _people(text: str) -> Iterator[Listed]:
    delimiter, header_line, fields = _header(text)
    for line, cells in _rows(text, delimiter):
        if line <= header_line or not any(cells) or _fields_of(cells) == fields:
            continue
        if any(cells[len(fields) :]):
            raise Invalid("Line {line} has more cells than the header.", line=line)
        given = dict.fromkeys(_HEADINGS, "") | {
            field: cell for field, cell in zip(fields, cells, strict=False) if field
        }
        plain = given | {"full_name": given["full_name"].translate(_JOINERS)}
        if any(len(given[field]) > _MAX_CELL_LENGTH or not cell.isprintable() for field, cell in plain.items()):
            raise Invalid("A cell on line {line} is too long, or has a character that cannot be seen.", line=line)
        yield _checked(Listed(line=line, **given | {"email": given["email"].lower()}))


def _checked(person: Listed) -> Listed:
    if not person.roster_id:
        raise Invalid("Line {line} has no id.", line=person.line)
    if not (person.user or person.email or person.full_name):
        raise Invalid("Line {line} has an id, and names nobody.", line=person.line)
    if _ROUNDED.fullmatch(person.roster_id):
        raise Invalid(
            "The id on line {line} is {id}: the spreadsheet has rounded it. Format that column as text.",
            line=person.line,
            id=person.roster_id,
        )
    if person.email and not re.fullmatch(r"[^@\s]+@[^@\s]+", person.email):
        raise Invalid("On line {line}, {text!r} is not an email address.", line=person.line, text=person.email)
    return person


def _header(text: str) -> tuple[str, int, list[str | None]]:
    """Returns the delimiter, the header's line, and the field of each column. A title may stand above the header."""
    for delimiter in ",;\t|":
        try:
            rows = list(islice(_rows(text, delimiter), _LINES_ABOVE_HEADER))
        except Invalid:
            continue  # The file's quotes make no sense with this delimiter.
        for line, cells in rows:
            fields = _fields_of(cells)
            known = [field for field in fields if field]
            if "roster_id" in known and len(known) > 1:
                if len(set(known)) < len(known):
                    raise Invalid("Two columns of the header on line {line} mean the same. Remove one.", line=line)
                return delimiter, line, fields
    raise Invalid(
        "The file needs a header with the column id, and one of user, email and name. Its quotes must be paired."
    )


def _fields_of(cells: list[str]) -> list[str | None]:
    return [_FIELDS.get("".join(filter(str.isalnum, names.fold(cell)))) for cell in cells]


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield reader.line_num, [names.tidy(cell) for cell in cells]
    except csv.Error as error:
        raise Invalid("Line {line} cannot be read as CSV: {reason}.", line=reader.line_num, reason=error) from error
