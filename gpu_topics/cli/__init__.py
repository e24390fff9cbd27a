"""The `gpu-topics` command. Heavy modules are imported by the commands that need them."""

import os
import sys
from collections.abc import Sequence

import typer

from gpu_topics.cli.commands import app
from gpu_topics.cli.messages import command_line_messages, explain_error
from gpu_topics.runtime.terminal import escape_controls

INTERRUPTED = 130  # as a shell reports SIGINT and SIGPIPE
PIPE_CLOSED = 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit status."""
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    command = typer.main.get_command(app)
    try:
        with command_line_messages(), command.make_context("gpu-topics", arguments) as context:
            command.invoke(context)
            sys.stdout.flush()
    except typer.Exit as stop:
        return stop.exit_code
    except typer.TyperException as error:
        return _fail(f"{error.format_message().rstrip('.')}. See --help.", 2)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit
        return PIPE_CLOSED
    except Exception as error:
        with command_line_messages():
            line = explain_error(error)
        if line is None or os.environ.get("GPU_TOPICS_TRACEBACK"):
            raise
        return _fail(line, 1)
    return 0


def _fail(message: str, status: int) -> int:
    print("Error:", escape_controls(" ".join(message.splitlines())), file=sys.stderr)
    return status
