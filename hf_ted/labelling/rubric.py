"""What the judge is asked: the built-in rules, and a user's own signals and criteria from a TOML file."""

import os
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ..models.errors import InputError

BUILT_IN = Path(__file__).with_name("rubric.toml")
SIDES = ("customer", "agent")
NAME = re.compile(r"[^\W\d_]\w{0,39}")
FORMS = {
    "signals": 'A signal has `side = "customer"` or `"agent"`, and `means = "one sentence"`.',
    "criteria": 'A criterion has `classes = ["a", "b"]` or `scale = [1, 2, 3]`, and `means = "one sentence"`.',
}


class Signal(NamedTuple):
    side: str
    means: str


class Criterion(NamedTuple):
    values: list[str] | list[int]  # the classes, or the scale
    means: str


@dataclass(frozen=True)
class Rubric:
    feelings: dict[str, str]
    signals: dict[str, Signal]
    criteria: dict[str, Criterion]

    def signals_of(self, side: str) -> dict[str, str]:
        return {name: signal.means for name, signal in self.signals.items() if signal.side == side}

    def record(self) -> dict[str, Any]:
        """What a labelled conversation's `meta` says was asked."""
        criteria = {name: criterion.values for name, criterion in self.criteria.items()}
        return {"criteria": criteria, "signals": list(self.signals)}


def read_rubric(path: str | os.PathLike[str] | None = None) -> Rubric:
    """The built-in rules, with the file's added. An entry with a built-in name rewords that rule."""
    built_in = _tables(BUILT_IN)
    feelings = built_in.pop("feelings")
    signals, criteria = _entries(built_in, BUILT_IN)
    if path is None:
        return Rubric(feelings, signals, criteria)
    own_signals, own_criteria = _entries(_tables(Path(path).expanduser()), path)
    for name, rule in [*own_signals.items(), *own_criteria.items()]:
        if (known := signals.get(name) or criteria.get(name)) and known[0] != rule[0]:
            raise InputError(f"{path}: {name} is built in, with {known[0]!r}. Keep that, or choose another name.")
    return Rubric(feelings, signals | own_signals, criteria | own_criteria)


def _tables(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"Cannot read the rubric {path}, which must be TOML, saved as UTF-8: {error}.") from None


def _entries(tables: dict[str, Any], path: object) -> tuple[dict[str, Signal], dict[str, Criterion]]:
    if (unknown := sorted(tables.keys() - FORMS.keys())) or not any(tables.values()):
        found = f"has {unknown[0]!r}" if unknown else "is empty"
        raise InputError(f"The rubric {path} {found}. It takes tables named [signals.NAME] and [criteria.NAME].")
    signals, criteria = {}, {}
    for name, means, rest in _rules(tables, "signals", path):
        if list(rest) != ["side"] or rest["side"] not in SIDES:
            raise InputError(f"{path}: [signals.{name}] has {rest or 'no side'}. {FORMS['signals']}")
        signals[name] = Signal(rest["side"], means)
    for name, means, rest in _rules(tables, "criteria", path):
        if len(rest) != 1 or not _are_values(*next(iter(rest.items()))):
            fix = "Give two or more different names, or whole numbers in rising order."
            raise InputError(f"{path}: [criteria.{name}] has {rest or 'no values'}. {FORMS['criteria']} {fix}")
        if name == "attention":
            raise InputError(f"{path}: no criterion can be named 'attention', since the pipeline's results use it.")
        criteria[name] = Criterion(*rest.values(), means)  # type: ignore[call-arg]
    return signals, criteria


def _rules(tables: dict[str, Any], kind: str, path: object) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each entry's name, its meaning, and its other keys."""
    table = tables.get(kind, {})
    if not isinstance(table, dict) or not all(isinstance(rule, dict) for rule in table.values()):
        raise InputError(f"{path}: each of the {kind} needs a table of its own, [{kind}.NAME]. {FORMS[kind]}")
    for name, rule in table.items():
        if not NAME.fullmatch(name):
            raise InputError(f"{path}: {name!r} cannot be a name. Use up to 40 letters, digits and underscores.")
        if not isinstance(means := rule.pop("means", None), str) or not means.strip():
            raise InputError(f"{path}: [{kind}.{name}] does not say what it means. {FORMS[kind]}")
        yield name, " ".join(means.split()), rule


def _are_values(key: str, values: Any) -> bool:
    if not isinstance(values, list) or len(values) < 2:
        return False
    if key == "classes":
        return all(isinstance(value, str) and value.strip() for value in values) and len(set(values)) == len(values)
    return key == "scale" and all(type(value) is int for value in values) and values == sorted(set(values))
