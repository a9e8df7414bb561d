"""The command group, and the one place where errors become messages."""

import errno
import logging
from typing import Any, NoReturn

import click

from datagen.core.errors import RankFailure, RelcError, RenderFailure, is_out_of_memory
from datagen.core.machine import versions
from relc.commands import (
    ask,
    bench,
    data,
    datagen,
    edit,
    evaluate,
    generate,
    parse,
    render,
    reproduce,
    retrieve,
    serve,
    train,
    words,
)
from relc.output import Notes, warnings_as_notes

_USER_MISTAKE, _CRASH, _INTERRUPTED = 2, 1, 130


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings_as_notes():
                return super().invoke(ctx)
        except RelcError as error:
            _stop(f"Error: {error}", _USER_MISTAKE)
        except RenderFailure as error:
            _stop(f"Error: {error} Finished shards are kept; repeat the command to go on.", _CRASH)
        except RankFailure as error:
            _stop(f"Error: {error} Saved work is kept; repeat the command to go on.", _CRASH)
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            _stop("Error: Out of memory. Lower --n, free some, or use another --device.", _USER_MISTAKE)
        except BrokenPipeError:
            raise  # Click ends quietly when the reader of the output has left.
        except OSError as error:
            is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            remedy = "Free some space and repeat the command; finished work is kept." if is_full else "Check the path."
            _stop(f"Error: {error.filename or 'A file'}: {error.strerror or error}. {remedy}", _USER_MISTAKE)
        except KeyboardInterrupt:
            _stop("Stopped. Repeat the command to go on.", _INTERRUPTED)


def _stop(message: str, code: int) -> NoReturn:
    click.echo(message, err=True)
    raise click.exceptions.Exit(code)


def _show_version(context: click.Context, _: click.Parameter, is_asked: bool) -> None:
    """Click's own fails in a checkout that is not installed."""
    if is_asked and not context.resilient_parsing:
        click.echo(f"relc, version {versions('relc').get('relc', 'unknown: it is not installed')}")
        context.exit()


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the version and exit.",
)
def main() -> None:
    """Render scenes with exact relation labels, train models that compose relations, and measure them.

    \b
    The main job:
      relc datagen clevr --n 50000
      relc train
      relc eval --zero-shot

    \b
    Shell completion, for ~/.bashrc (or zsh_source, or fish_source):
      eval "$(_RELC_COMPLETE=bash_source relc)"
    """
    log = logging.getLogger("relc")
    log.handlers, log.propagate = [Notes()], False
    log.setLevel(logging.INFO)


for _module in (
    datagen,
    data,
    train,
    generate,
    render,
    edit,
    retrieve,
    words,
    parse,
    ask,
    evaluate,
    reproduce,
    bench,
    serve,
):
    main.add_command(_module.command)
