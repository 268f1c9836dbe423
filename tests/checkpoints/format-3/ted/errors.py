"""The error for a mistake of the user's, and the checks on settings that raise it."""

from collections.abc import Iterable


class InputError(ValueError):
    """Bad data, settings or paths. The message names the cause and the fix, and `hf-ted` exits with status 2.

    The code that a checkpoint carries has its own copy of this class, so catch `ValueError` to cover both.

    >>> from hf_ted import TedConfig
    >>> try:
    ...     TedConfig(context="before")
    ... except ValueError as error:
    ...     print(error)
    context='before' is not known. Choose one of: past, future, both, none.
    """


def require_choice(name: str, value: object, choices: Iterable[object]) -> None:
    if value not in (choices := tuple(choices)):
        raise InputError(f"{name}={value!r} is not known. Choose one of: {', '.join(map(str, choices))}.")


def require_number(name: str, value: object, low: float, high: float = float("inf"), *, whole: bool = False) -> None:
    if isinstance(value, bool) or not isinstance(value, int if whole else int | float) or not low <= value <= high:
        bounds = f"of at least {low:g}" if high == float("inf") else f"from {low:g} to {high:g}"
        raise InputError(f"{name}={value!r} is not possible. Give a {'whole ' * whole}number {bounds}.")
