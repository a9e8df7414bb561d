"""From the contexts, geometry and appearance of two objects to the logits of their predicates."""

import torch
from torch import Tensor, nn

from relmodel.core import boxes as box
from relmodel.core.layers import Readout, mlp
from relmodel.models.vctree.detector import ObjectFeatures
from relmodel.models.vctree.settings import ParserSettings, TreeSettings

_MASK_SIDE, _UNION_POINTS = 27, 2
_PLACE_WIDTH, _RELATIVE_WIDTH = 7, 16


class UnionFeatures(nn.Module):
    """RoIAlign features of a pair's union box, with an encoding of the two boxes' masks in it."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.masks = nn.Sequential(nn.Conv2d(2, 8, 3, 3), nn.ReLU(True), nn.Conv2d(8, 16, 3, 3), nn.Flatten())
        self.layers = mlp(channels * _UNION_POINTS**2 + 16 * (_MASK_SIDE // 9) ** 2, width, width)

    def forward(self, maps: Tensor, scenes: Tensor, ends: Tensor) -> Tensor:
        """(pairs, width). `scenes` (pairs,) is each pair's scene, sorted, and `ends` (pairs, 2, 4) its boxes."""
        unions = box.unions(ends[:, 0], ends[:, 1])
        by_scene = zip(maps.split(1), unions.split(scenes.bincount(minlength=len(maps)).tolist()), strict=True)
        pooled = torch.cat([box.roi_align(own, boxes[None], _UNION_POINTS)[0].flatten(1) for own, boxes in by_scene])
        return self.layers(torch.cat([pooled, 4 * self.masks(box.masks(ends, unions[:, None], _MASK_SIDE))], 1))


class RelativeGeometry(nn.Module):
    """In the place of `UnionFeatures`, where there is no feature map: how two boxes lie, whatever their distance."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = mlp(_RELATIVE_WIDTH, width, width)

    def forward(self, _maps: Tensor, _scenes: Tensor, ends: Tensor) -> Tensor:
        """(pairs, width), from `ends` (pairs, 2, 4)."""
        (one, other), sides = ends.unbind(1), box.sizes(ends).clamp(min=1e-3)
        gaps = [one - other, one - other.roll(2, -1), box.centers(one) - box.centers(other)]
        offsets = (4 * torch.cat(gaps, 1) / sides.mean(1).repeat(1, 5)).asinh()
        covered = box.areas(box.intersections(one, other))[:, None] / sides.prod(-1)
        shapes = [(sides[:, 0] / sides[:, 1]).log(), (sides[..., 0] / sides[..., 1]).log()]
        return self.layers(torch.cat([offsets, 3 * covered, *shapes], 1))


class PredicateHead(nn.Module):
    """VCTree multiplies a pair's context by its geometry, and MOTIFS the subject's by the object's."""

    def __init__(self, settings: ParserSettings, predicates: int) -> None:
        super().__init__()
        width, is_tree = settings.pair_width, isinstance(settings, TreeSettings)
        self.roles = nn.Linear(settings.width, 2 * width)
        self.geometry = mlp(4 * box.CODE_WIDTH + _PLACE_WIDTH, min(512, width), width) if is_tree else None
        has_maps = not settings.detector.is_open_vocabulary
        self.appearance = UnionFeatures(settings.detector.channels, width) if has_maps else RelativeGeometry(width)
        self.readout = Readout(width, predicates)

    def forward(self, objects: ObjectFeatures, contexts: Tensor, scenes: Tensor, pairs: Tensor) -> Tensor:
        """Logits (pairs, predicate_width), without the frequency bias. `pairs` (pairs, 2) indexes `contexts`."""
        subjects, others = self.roles(contexts).chunk(2, 1)
        subjects, others = subjects.index_select(0, pairs[:, 0]), others.index_select(0, pairs[:, 1])
        ends = objects.boxes[objects.present][pairs]
        if self.geometry:
            # The paper's two linear layers on [subject; object] are one, and so a sum.
            joint = (1 + subjects + others) * self.geometry(_geometry(ends, objects.places[objects.present][pairs]))
        else:
            joint = (1 + subjects) * (1 + others)
        return self.readout(joint * (1 + self.appearance(objects.maps, scenes, ends)))


def _geometry(ends: Tensor, places: Tensor) -> Tensor:
    """(pairs, 39): the two boxes, their union and intersection, and the offset between the two positions."""
    (one, other), offsets = ends.unbind(1), places[:, 0] - places[:, 1]
    codes = [8 * box.encode(each) - 3 for each in (one, other, box.unions(one, other), box.intersections(one, other))]
    return torch.cat(
        [*codes, offsets, 3 * (2 * offsets).tanh(), 3 * offsets[:, :2].norm(dim=1, keepdim=True).tanh()], 1
    )
