import torch

from relmodel.core.boxes import weighted_nms


def test_a_kept_box_is_the_weighted_mean_of_those_that_it_suppresses():
    spans = [(0.0, 0.4), (0.1, 0.5), (0.2, 0.6), (0.7, 0.9), (0.95, 0.95)]
    boxes, scores = torch.tensor([(x0, 0, x1, 1) for x0, x1 in spans]), torch.tensor([0.9, 0.3, 0.8, 0.4, 0.6])
    # The second overlaps the first and the third, and votes only for the better. The fourth scores too low.
    expected = [[0.025, 0, 0.425, 1, 0.9], [0.2, 0, 0.6, 1, 0.8], [0.95, 0, 0.95, 1, 0.6]]
    torch.testing.assert_close(weighted_nms(boxes, scores, 0.5, 0.5, 64), torch.tensor(expected))
    assert len(weighted_nms(boxes, scores, 0.5, 0.5, 1)) == 1 and not len(weighted_nms(boxes, scores, 0.5, 0.95, 64))
