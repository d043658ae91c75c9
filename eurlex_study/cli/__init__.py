"""The command line. Each command has a module, which imports what it needs only when it runs."""

import gc
import os
import signal
import sys
from typing import Annotated, NoReturn

import typer

from eurlex_bench.command import bench
from eurlex_book.commands import book, labs
from eurlex_data.command import data
from eurlex_study import __version__
from eurlex_study.cli.evaluate import evaluate
from eurlex_study.cli.reproduce import reproduce
from eurlex_study.errors import InputError, printable
from eurlex_tagger.commands.serve import serve
from eurlex_tagger.commands.suggest import suggest
from eurlex_tagger.commands.train import train

_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE
_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # At Python's 700, they slow imports and compiling.

app = typer.Typer(
    help="Pairwise multilabel classification of EU law.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (data, evaluate, train, suggest, serve, bench, book, labs, reproduce):
    app.command()(_command)


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    if version or context.invoked_subcommand is None:
        print(f"eurlex-study {__version__}" if version else context.get_help())
        raise typer.Exit


def _discard_output() -> None:
    """Keep Python from failing again, at exit, on output that cannot be written."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _stop(message: object, status: int = 2) -> NoReturn:
    try:
        sys.stdout.flush()
    except OSError:
        _discard_output()
    print("eurlex-study:", printable(" ".join(str(message).splitlines())), file=sys.stderr)
    sys.exit(status)


def main() -> None:
    """Run a command. A user's mistake gets one line on standard error, and exit status 2."""
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up, as after Ctrl-C
    try:
        status = app(prog_name="eurlex-study", standalone_mode=False)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader closed the pipe, as `head` does: stop quietly
        _discard_output()
        status = _PIPE_CLOSED
    except SystemExit as stop:  # Typer turns a closed pipe into this
        status = _PIPE_CLOSED if isinstance(stop.__context__, BrokenPipeError) else stop.code
    except InputError as error:
        _stop(error)
    except OSError as error:
        _stop(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error)
    except MemoryError as error:
        _stop(f"out of memory. {error}", 1)
    except (KeyboardInterrupt, typer.Abort):
        status = _INTERRUPTED
    except Exception as error:
        # Usage errors are Click's classes or Typer's own, by version. Both have this method.
        if not hasattr(error, "format_message"):
            raise
        _stop(error.format_message())
    if status == _INTERRUPTED:
        _stop("interrupted", status)
    gc.freeze()  # Or Python would search all objects for cycles again, as it ends.
    sys.exit(status)
