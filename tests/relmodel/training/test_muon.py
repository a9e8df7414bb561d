import pytest
import torch

from relmodel.training.muon import orthogonalized


@pytest.mark.parametrize("shape", [(8, 40), (40, 8)])
def test_an_update_keeps_its_directions_and_evens_their_sizes(shape):
    left, _, right = torch.linalg.svd(torch.randn(shape, generator=torch.Generator().manual_seed(0)), False)
    evened = left.T @ orthogonalized((left * torch.logspace(2, 1, 8) @ right)[None])[0] @ right.T
    assert 0.6 < evened.diag().min() < evened.diag().max() < 1.25
    torch.testing.assert_close(evened, evened.diag().diag(), atol=1e-3, rtol=0)
