import pytest
import torch

from relmodel.models.vctree import trees
from relmodel.models.vctree.recursion import recursive
from relmodel.models.vctree.tree_lstm import BiTreeLSTM, ChildMeanTreeLSTM, Levels, TopDownTreeLSTM
from support.commands import relc_json

CPU = torch.device("cpu")


@pytest.mark.parametrize("highway", [False, True])
@pytest.mark.parametrize("is_binary", [False, True])
def test_the_batched_lstm_agrees_with_recursion(is_binary, highway):
    torch.manual_seed(0)
    present, scores = torch.arange(64) < torch.tensor([0, 1, 2, 7, 64, 10])[:, None], torch.rand(6, 64, 64)
    forest = (trees.left_child_right_sibling if is_binary else trees.multi_branch)(
        trees.prim(scores + scores.mT, present), present
    )
    lstm = BiTreeLSTM(5, 8, is_binary, highway).double()
    inputs, weights = torch.randn(84, 5).double().requires_grad_(), torch.randn(84, 8).double()

    ours, plain = lstm(inputs, Levels.of(forest, CPU)), recursive(lstm, inputs, forest)
    torch.testing.assert_close(ours, plain)
    gradients = [torch.autograd.grad((each * weights).sum(), [inputs, *lstm.parameters()]) for each in (ours, plain)]
    torch.testing.assert_close(*gradients)
    assert all(each.abs().max() > 0 for each in gradients[0])


@pytest.mark.parametrize("kind", [TopDownTreeLSTM, ChildMeanTreeLSTM])
def test_on_a_chain_a_cell_is_torchs_lstm(kind):
    torch.manual_seed(0)
    cell, usual, inputs = kind(5, 4, False), torch.nn.LSTM(5, 4), torch.randn(6, 5)

    def reordered(rows):
        input_gate, output_gate, candidate, forget = rows.detach().chunk(4)
        return torch.cat([input_gate, forget, candidate, output_gate])

    ours = {"weight_ih": cell.entry.weight, "weight_hh": cell.recurrence.weight, "bias_ih": cell.entry.bias}
    usual.load_state_dict({f"{key}_l0": reordered(rows) for key, rows in (ours | {"bias_hh": torch.zeros(16)}).items()})
    keys = torch.arange(6.0)[None] * (-1 if kind is TopDownTreeLSTM else 1)
    chain = trees.chain(keys, torch.ones(1, 6, dtype=torch.bool))
    torch.testing.assert_close(cell(inputs, Levels.of(chain, CPU)), usual(inputs)[0])


def test_the_benchmark_reports_a_ratio(monkeypatch):
    monkeypatch.setattr("relmodel.benchmarks.treelstm._WIDTHS", {"cpu": 8})
    (row,) = relc_json("bench", "treelstm", "--n", 1)["results"]
    assert row["speedup"] == pytest.approx(row["baseline"] / row["ours"])
