from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch

from relmodel.core.tensor_files import read_tensors, write_tensors

FILE = Path("weights.safetensors")


def test_odd_tensors_come_back_as_they_were():
    tensors = {"none": torch.zeros(0, 3), "scalar": torch.tensor(7), "half": torch.ones(3, dtype=torch.bfloat16)}
    write_tensors(FILE, tensors, {"step": 2})
    read, facts = read_tensors(FILE, "")
    torch.testing.assert_close(read, tensors)
    assert facts == {"step": 2}


def test_a_checkpoint_that_training_replaces_meanwhile_is_read_whole():
    def write(step):
        write_tensors(FILE, {"weight": torch.full((5,), step)}, {"step": step})

    write(0)
    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(lambda: [write(step) for step in range(200)])
        while not writing.done():
            tensors, facts = read_tensors(FILE, "")
            assert tensors["weight"].tolist() == [facts["step"]] * 5
        writing.result()
