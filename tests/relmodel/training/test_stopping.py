import signal
from pathlib import Path

import pytest
import torch

import relmodel
from relmodel.core.run_folder import steps_trained
from relmodel.core.tensor_files import read_tensors
from support.commands import finish, start, wait_until
from support.ranks import two_ranks

RUN = Path("run")
OPTIONS = {"model": "ebm", "preset": "tiny", "device": "cpu"}
ENDLESS = ("train", "--model", "ebm", "--preset", "tiny", "--device", "cpu", "--out", RUN, "--steps", 10**6)


def signalling(number, at_step):
    return lambda share, _: signal.raise_signal(number) if round(share * 4) == at_step - 1 else None


def test_ctrl_c_saves_the_step_and_the_run_goes_on_as_if_unbroken(toy):
    with pytest.raises(KeyboardInterrupt):
        relmodel.train(toy, RUN, steps=4, progress=signalling(signal.SIGINT, 2), **OPTIONS)
    assert steps_trained(RUN) == 2
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    runs = [relmodel.train(toy, folder, steps=4, **OPTIONS) for folder in (RUN, "unbroken")]
    torch.testing.assert_close(*(read_tensors(run / "state.safetensors", "")[0] for run in runs), rtol=0, atol=0)


def test_a_programs_own_handler_is_called_after_the_save(toy):
    saved = []
    usual = signal.signal(signal.SIGTERM, lambda *_: saved.append(steps_trained(RUN)))
    try:
        relmodel.train(toy, RUN, steps=4, progress=signalling(signal.SIGTERM, 2), **OPTIONS)
    finally:
        signal.signal(signal.SIGTERM, usual)
    assert (saved, steps_trained(RUN)) == ([2], 4)


def test_sigterm_saves_before_it_ends_the_command(toy):
    process = start(*ENDLESS, "--data", toy.path)
    wait_until(lambda: any(RUN.glob("tensorboard/*")))
    process.terminate()
    _, told = finish(process, -signal.SIGTERM)
    assert f"Saved step {steps_trained(RUN):,}." in told
    assert steps_trained(RUN) > 0


def test_a_signal_to_any_rank_makes_the_writer_save(toy):
    with two_ranks("-m", "relc", *ENDLESS, "--data", toy.path) as (writer, other):
        # The file outgrows its header with the first step, by when both ranks are in the loop.
        wait_until(lambda: any(path.stat().st_size > 200 for path in RUN.glob("tensorboard/*")))
        other.terminate()
        told = finish(writer, 1)[1] + finish(other, 1)[1]
    assert steps_trained(RUN) > 0
    assert f"Saved step {steps_trained(RUN):,}." in told
    assert "Traceback" not in told
