"""The error for mistakes that a user can mend."""

from collections.abc import Collection


class InputError(ValueError):
    """Bad input or a bad setting. The command line prints its one line and exits with status 2."""


def check_choice(name: str, value: object, valid: Collection[object]) -> None:
    """Refuse a value that is not one of `valid`, and list them."""
    if not any(value == choice for choice in valid):
        raise InputError(f"{name} must be one of {', '.join(map(repr, valid))}; got {value!r}")
