"""Running `relc` as a user does."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from click.testing import CliRunner

from relc.main import main

ROOT = Path(__file__).parents[2]
ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join(str(ROOT / part) for part in (".", "cli", "assets"))}


def relc(*arguments):
    """In this process, which saves importing torch each time. The command has to succeed."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def relc_json(*arguments):
    return json.loads(relc(*arguments, "--json").stdout)


def refusal(*arguments):
    """The message of a command that has to end as a user's mistake."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert (result.exit_code, result.stdout) == (2, ""), result.output
    assert result.stderr.count("Error:") == 1
    return result.stderr.partition("Error:")[2].strip()


def start(*arguments, **options):
    """In a process of its own."""
    command = [sys.executable, "-m", "relc", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=ENVIRONMENT, text=True, **pipes | options)


def finish(process, code=0):
    """Its stdout and stderr."""
    printed = process.communicate(timeout=3600)
    assert process.returncode == code, printed
    return printed


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.02)
    return found
