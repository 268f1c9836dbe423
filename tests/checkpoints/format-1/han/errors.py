"""The error for a mistake of the user's."""


class InputError(ValueError):
    """Bad data, settings or paths. The message names the cause and the mend, and `hf-ted` exits with status 2."""
