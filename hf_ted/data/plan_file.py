"""A plan as TOML: the keys of a vendor's row, and beside them the reading options."""

import json
import re
import tomllib
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from ..models.errors import InputError
from .formats.source import Source
from .journal import Scratch
from .options import LISTS, MARKUPS, OPTION_NAMES, Options, checked_options
from .plan import PURPOSES, Grouping, Plan
from .records import Fields
from .vendors import PATTERN_KEYS, Vendor, compiled

ROW_KEYS = {field.name: type(field.default) for field in fields(Vendor)}
# In a row, `customer` is an expression. The option is a list of names.
OPTION_KEYS = {name: name for name in OPTION_NAMES if name not in ("plan", "customer")} | {"customers": "customer"}
ONLY_TO_RECOGNISE = ("head_has",)


def options_with_plan(given: dict[str, Any]) -> Options:
    """The caller's keywords, and under them those of the file that `plan` or `vendor` names."""
    options = checked_options(given)
    path = options.plan or (options.vendor if options.vendor and Path(options.vendor).is_file() else None)
    if path is None:
        return options
    try:
        saved, rows = read_plan(Path(path))
        flags = {name: value for name, value in given.items() if value is not None and name not in ("plan", "vendor")}
        if options.plan and options.vendor is not None:
            rows, flags["vendor"] = [], options.vendor
        return replace(checked_options(saved | flags), plan=path, own_rows=rows)
    except (OSError, ValueError, TypeError, AttributeError, re.error) as error:
        cause = str(error).rstrip(".")
        raise InputError(f"{path} is no row of the vendor table, nor a plan: {cause}. Fix it.") from None


def read_plan(path: Path) -> tuple[dict[str, Any], list[Vendor]]:
    """The options and the rows. PowerShell's `>` saves the preview as UTF-16."""
    with Source(path, Options(), Scratch(str(path))).open() as file:
        table = tomllib.loads(file.read().removeprefix("\ufeff"))
    rows = [] if isinstance(table.get("vendor", ""), str) else table.pop("vendor")
    has_words = table.keys() & {"text", "transcript"}  # then the markup is theirs
    row = {key: table.pop(key) for key in list(table) if key not in OPTION_KEYS or (key == "markup" and has_words)}
    vendors = [_checked(each) for each in [row, *(rows if isinstance(rows, list) else [rows])] if each]
    saved = {OPTION_KEYS[key]: value for key, value in table.items()}
    for name, value in saved.items():
        is_text = name not in (*LISTS, "header_row", "keep_notes", "skip_bad")
        if (is_text and not isinstance(value, str)) or (name in ("keep_notes", "skip_bad") and isinstance(value, str)):
            raise ValueError(f"{name} must be {'text in quotes' if is_text else 'true or false'}")
    return saved | ({"vendor": vendors[0].name} if vendors else {}), vendors


def plan_lines(plan: Plan, of_one_file: bool) -> list[str]:
    """What was given and what was chosen. Passed back, these lines read the source in the same way."""
    given, columns, vendor = plan.given, plan.columns, plan.vendor
    chosen: dict[str, Any] = {
        name: getattr(plan, name) for name in ("format", "charset", "delimiter", "sheet", "header_row")
    }
    chosen = (chosen | {"records": plan.records or None}) if of_one_file else {}
    chosen |= {"layout": plan.layout, "list_column": plan.list_column}
    if not vendor:
        # Where calls are merged, the conversation is their session, and the record's id is only a call's.
        chosen["conversation_column"] = None if plan.history == "merge" else plan.id_column
    if plan.grouping is not Grouping.FORMAT:
        chosen |= {f"{purpose}_column": name for purpose, name in columns.chosen().items() if purpose in PURPOSES}
    if plan.pair:
        chosen["text_column"], chosen["answer_column"] = plan.pair
    if not plan.is_native:
        chosen["rating_columns"] = [name for name, kind in (plan.ratings | columns.ratings).items() if kind] or None
    chosen["markup"] = None if plan.markup == "none" or columns.content_type else plan.markup
    chosen |= {"date_order": plan.date_order, "history": "merge" if plan.history == "merge" else None}
    values = {key: chosen.get(name) for key, name in OPTION_KEYS.items()}
    values |= {key: value for key, name in OPTION_KEYS.items() if (value := getattr(given, name)) not in (None, False)}
    row = {key: value for key, value in vars(vendor).items() if value != getattr(Vendor, key)} if vendor else {}
    row = {key: value for key, value in row.items() if key not in ONLY_TO_RECOGNISE and values.get(key) is None}
    if vendor:
        values["vendor"] = None
    return [f"{key} = {_toml(value)}" for key, value in (values | row).items() if value is not None]


def _toml(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, str) and value.isprintable() and "'" not in value and re.search(r'["\\]', value):
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=False)


def _checked(row: Fields) -> Vendor:
    for key, value in row.items():
        if key not in ROW_KEYS:
            raise ValueError(f"there is no key {key!r}, only {', '.join(ROW_KEYS | OPTION_KEYS)}")
        values = value if ROW_KEYS[key] is tuple and isinstance(value, list) else [value]
        if not all(isinstance(each, bool if ROW_KEYS[key] is bool else str) for each in values):
            raise ValueError(f"{key} must be {'true or false' if ROW_KEYS[key] is bool else 'text in quotes'}")
        if key == "markup" and value not in MARKUPS:
            raise ValueError(f"markup must be one of {', '.join(MARKUPS)}")
        for each in values if ROW_KEYS[key] is not bool and key not in ("name", "drop") else ():
            re.compile(each) if key in PATTERN_KEYS else compiled(each)
        if key == "mention" and not re.compile(value).groups:
            raise ValueError("a mention needs a group, for the id")
        row[key] = values if ROW_KEYS[key] is tuple else value
    if row.get("transcript") and not row.get("line"):
        raise ValueError("a transcript needs a line")
    return Vendor(**row)
