"""The command line. Each command has a module, which imports what it needs only when it runs."""

import sys

import typer

from eurlex_study.errors import InputError

app = typer.Typer(
    help="Pairwise multilabel classification of EU law.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def main() -> None:
    """Run a command. A user's mistake gets one line on standard error, and exit status 2."""
    try:
        app()
    except InputError as error:
        print(f"eurlex-study: {error}", file=sys.stderr)
        sys.exit(2)
