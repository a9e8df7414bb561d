"""A picture taken apart into its floor, shadows and objects, and put together again by a plan."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from relmodel.core.randomness import RandomGenerator
from relmodel.models.grounded.editing import cutouts
from relmodel.models.grounded.editing.compositing import Layer, composite, gap
from relmodel.models.grounded.editing.floor import BLACK_LEVEL, Floor
from relmodel.models.grounded.editing.outlines import Outline
from relmodel.models.grounded.editing.patches import Grid, Patch, weighted_mean
from relmodel.models.grounded.editing.planning import Plan
from relmodel.models.grounded.editing.segmentation import Figure, segment
from relmodel.models.grounded.editing.sprites import Sprite, SpritePainter
from relmodel.models.grounded.editing.stacking import FLOOR
from relmodel.models.grounded.editing.staging import Stage
from relmodel.models.grounded.layouts import WORDS

_WORKING_SIDE = 512  # A larger picture is analysed at this size, and still edited at its own.
_WHOLE, _RECOGNIZABLE = 0.04, 0.45  # The most of an object that may be hidden.
_FINER = 2.0  # A picture with more than this many times the painter's resolution shows sprites as blurred.
_MOST_RISE = 0.9
_SIZE, _COLOR, _MATERIAL, _SHAPE = map(WORDS.index, ("size", "color", "material", "shape"))


def working_grid(pixels: np.ndarray) -> Grid:
    size = Grid.over(np.array([(0, 0), pixels.shape[1::-1]]), min(_WORKING_SIDE, max(pixels.shape[:2]))).size
    return Grid(np.array([(0.0, 0.0), size]), size)


class Canvas:
    """`supports` says what each found object stands on."""

    def __init__(self, pixels: np.ndarray, painter: SpritePainter, stage: Stage, supports: np.ndarray) -> None:
        self._painter, self._stage, self._grid = painter, stage, working_grid(pixels)
        self._picture, self._repainted = Patch(pixels, self._grid.box), set[int]()
        self._old_supports = supports
        working, backdrop = Patch(self._picture.on(self._grid) / 255, self._grid.box), painter.backdrop()
        self._centers, self._half_sizes, depths = (
            each[0] for each in painter.frames(replace(stage.found, centers=None))
        )
        self._is_fine = min(pixels.shape[:2]) > _FINER * backdrop.grid.size[0]
        options = (
            painter.at_likely_turns(stage.found) if self._is_fine else [[each] for each in painter.sprites(stage.found)]
        )
        self.figures = segment(working, options, depths, painter.stretch)
        self._floor = Floor(working, self.figures, backdrop)
        self._old_words, self._words = (each.words[0].cpu().numpy() for each in (stage.found, stage.wanted))
        self._scales = np.reshape([self._scale(slot) for slot in range(len(stage.sources))], (-1, 2))
        self._exposure = self._fitted_exposure(working, backdrop)

    def extents(self) -> np.ndarray:
        """(wanted objects, 2): half the size of each in the picture, over that of its frame."""
        shares = [
            each.outline.half_size / each.scale / half
            for each, half in zip(self.figures, self._half_sizes, strict=True)
        ]
        filled = [np.full(2, 0.8) if source is None else shares[source] for source in self._stage.sources]
        return np.reshape(filled, (-1, 2)) * self._scales / self._painter.stretch

    def prefer_painting(self, slots: Sequence[int]) -> None:
        """For objects whose own pixels did not come out well. Where sprites would be blurred, it does nothing."""
        if not self._is_fine:
            self._repainted |= set(slots)

    def draw(self, plan: Plan, rng: RandomGenerator) -> tuple[np.ndarray, np.ndarray]:
        """The edited picture, and the centre (objects, 2) of each wanted object in it, from 0 to 1."""
        sources, floor = self._stage.sources, self._floor
        _, half_sizes, depths = (each[0] for each in self._painter.frames(plan.layout))
        centers, layers = self._placed(plan, half_sizes), []
        arriving = [slot for slot in range(len(sources)) if plan.moved[slot] or not self._looks_the_same(slot)]
        kept = [source for slot, source in enumerate(sources) if source is not None and slot not in arriving]
        present = plan.layout.present.new_tensor([[slot in arriving for slot in range(len(sources))]])
        needs_detail = any(self._model_for(plan, slot) is None for slot in arriving)
        guessed = [source is not None and not self._is_whole(source) for source in sources]
        layout = self._painter.with_usual_looks(replace(plan.layout, present=present), guessed, rng)
        sprites = self._painter.sprites(layout, rng if needs_detail else None)
        light = np.zeros_like(floor.bare.values)
        for slot, sprite in zip(arriving, sprites, strict=True):
            cutout, shadow = self._arrival(
                plan, slot, sprite.moved(centers[slot], self._scales[slot]), half_sizes[slot]
            )
            layers.append(Layer(cutout, depths[slot]))
            light += shadow.on(floor.grid)

        gone = [index for index in range(len(self.figures)) if index not in kept]
        old_shadows = sum((floor.shadow(index).values for index in gone), np.zeros_like(light))
        for index in kept:
            cutout = self._cut_out(index, [self.figures[each] for each in gone])
            layers.append(Layer(cutout, self.figures[index].depth))
        filled = gap(floor, self._grid, self._outlines(gone), self._outlines(kept), old_shadows)
        pixels = composite(self._picture, floor, filled, Patch(light - old_shadows, floor.grid.box), layers)
        return pixels, centers / self._grid.size

    def is_untouched(self, index: int, edited: np.ndarray) -> bool:
        """Whether a found object has its own pixels in the edited picture."""
        outline = self.figures[index].outline
        grid = self._grid.around(outline.box())
        changes = np.abs(Patch(edited, self._grid.box).on(grid) - self._picture.on(grid))
        return bool(weighted_mean(changes, outline.distances(grid) < 0).max() < 1)

    def _placed(self, plan: Plan, half_sizes: np.ndarray) -> np.ndarray:
        """The centres in pixels. An object on another is lifted by the sizes that both have in this picture."""
        planned = self._painter.frames(plan.layout)[0][0]
        centers, heights = planned.copy(), half_sizes[:, 1]
        shown_heights = heights * self.extents()[:, 1] * self._painter.stretch[1]
        for slot in np.argsort(-planned[:, 1]):
            source, support = self._stage.sources[slot], plan.supports[slot]
            if source is not None and (support == FLOOR == self._old_supports[source] or not plan.moved[slot]):
                centers[slot] += self.figures[source].outline.center - self._centers[source]
            elif support != FLOOR:
                scale = np.average(self._scales[[slot, support]], 0, heights[[slot, support]]) / self._painter.stretch
                offset = (planned[slot] - planned[support]) * scale
                touching = shown_heights[slot] + shown_heights[support]  # Any further apart, it would be afloat.
                centers[slot] = centers[support] + np.array([offset[0], max(offset[1], -_MOST_RISE * touching)])
        return centers

    def _arrival(self, plan: Plan, slot: int, sprite: Sprite, half_size: np.ndarray) -> tuple[Patch, Patch]:
        """An object that is moved, changed or added, and its shadow. `sprite` is in its new place."""
        source, stands = self._stage.sources[slot], plan.supports[slot] == FLOOR
        model, center = self._model_for(plan, slot), sprite.outline.center

        def fitted(index: int) -> float:
            """The scale that gives a found object this one's size."""
            figure = self.figures[index]
            if index == source:
                ratios = half_size * self._scales[slot] / (self._half_sizes[index] * figure.scale)
                return float(np.sqrt(ratios.prod()))
            return sprite.outline.radius / figure.outline.radius

        if model is None:
            cutout = cutouts.painted(sprite, self._picture.grid, self._exposure)
        else:
            old_center = self.figures[model].outline.center
            lean = self._painter.leans(plan.layout)[slot] - self._painter.leans(self._stage.found)[model]
            cutout = cutouts.rotated(self._cut_out(model), old_center, lean).moved(old_center, center, fitted(model))
            if self._old_words[model, _COLOR] != self._words[slot, _COLOR]:
                cutout = cutouts.recolored(cutout, self.figures[model].sprite.mean_color, sprite.mean_color)
        caster = self._caster_for(slot, center, not plan.moved[slot]) if stands else None
        if caster is None:
            return cutout, self._floor.painted_shadow(sprite)
        old_center = self.figures[caster].outline.center
        return cutout, self._floor.portable_shadow(caster).moved(old_center, center, fitted(caster))

    def _caster_for(self, slot: int, center: np.ndarray, stays: bool) -> int | None:
        """The found object whose shadow suits this one best. None: the painter's suits it better."""
        source = self._stage.sources[slot]
        if source is not None and self._is_like(slot, source, [_SHAPE]) and (stays or self._is_clear(source)):
            return source

        def unlikeness(index: int) -> float:
            """Light changes across the floor, so a shadow from nearby is best."""
            distance = np.linalg.norm(self.figures[index].outline.center - center) / max(self._grid.size)
            return float(distance) + 0.3 * (not self._is_like(slot, index, [_SHAPE]))

        clear = filter(self._is_clear, range(len(self.figures)))
        return None if self._floor.has_own_light else min(clear, key=unlikeness, default=None)

    def _is_clear(self, index: int) -> bool:
        """Whether a found object's shadow is its own, and in view."""
        return self._old_supports[index] == FLOOR and self._is_whole(index)

    def _is_restacked(self, plan: Plan, slot: int) -> bool:
        """Whether a wanted object moves off another, or to a place on or under one."""
        source = self._stage.sources[slot]
        was_raised = source is not None and self._old_supports[source] != FLOOR
        return bool(plan.moved[slot] and (was_raised or plan.supports[slot] != FLOOR or slot in plan.supports))

    def _is_whole(self, index: int) -> bool:
        """Whether a found object is in full view, with nothing on it."""
        return self.figures[index].hidden < _WHOLE and index not in self._old_supports

    def _model_for(self, plan: Plan, slot: int) -> int | None:
        """The found object whose pixels show this one best: itself, or one of its kind. None: the painter draws it."""
        # In a stack, an object is seen from another height and in another light than its own pixels show.
        if slot in self._repainted or (self._is_restacked(plan, slot) and not self._is_fine):
            return None
        source = self._stage.sources[slot]
        alike = [
            index
            for index, figure in enumerate(self.figures)
            if figure.sprite.is_solid and self._is_like(slot, index, [_SHAPE, _MATERIAL])
        ]
        if source in alike and (
            self.figures[source].hidden < _RECOGNIZABLE if self._is_fine else self._is_whole(source)
        ):
            return source
        whole = [index for index in alike if self._is_fine and self._is_whole(index)]
        return max(whole, key=lambda index: self.figures[index].outline.radius, default=None)

    def _looks_the_same(self, slot: int) -> bool:
        source = self._stage.sources[slot]
        return source is not None and self._is_like(slot, source, [_SIZE, _COLOR, _MATERIAL, _SHAPE])

    def _is_like(self, slot: int, index: int, words: list[int]) -> bool:
        return bool((self._words[slot, words] == self._old_words[index, words]).all())

    def _scale(self, slot: int) -> np.ndarray:
        """(2,): as `Figure.scale`. An object with a new shape or size takes that of the objects most like it."""
        source = self._stage.sources[slot]
        if source is not None and self._is_like(slot, source, [_SIZE, _SHAPE]):
            return self.figures[source].scale
        for words in ([_SIZE, _SHAPE], [_SIZE]):
            if alike := [each.scale for index, each in enumerate(self.figures) if self._is_like(slot, index, words)]:
                return np.median(alike, 0)
        return np.median([each.scale for each in self.figures], 0) if self.figures else np.ones(2)

    def _fitted_exposure(self, working: Patch, backdrop: Patch) -> float:
        """How much brighter the picture's objects are than their sprites. The floor counts as one more object."""
        ratios = [(np.exp(self._floor.bare.values).mean()) / (backdrop.values.clip(min=0).mean() + BLACK_LEVEL)]
        for figure in self.figures:
            grid = self._grid.around(figure.outline.box())
            inside = figure.outline.distances(grid)[..., 0] < 0
            if figure.hidden < _WHOLE and figure.sprite.is_solid and inside.any():
                ratios.append(working.on(grid)[inside].mean() / max(figure.sprite.mean_color.mean(), BLACK_LEVEL))
        return float(np.clip(np.median(ratios), 0.5, 1.5))

    def _cut_out(self, index: int, gone: list[Figure] | None = None) -> Patch:
        nearer = [each.outline for each in self.figures if each.depth < self.figures[index].depth]
        return cutouts.cut_out(self._picture, self._grid, self.figures[index], nearer, gone)

    def _outlines(self, indices: Sequence[int]) -> list[Outline]:
        return [self.figures[index].outline for index in indices]
