"""Checks files against their checksums, and labels against geometry and masks."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from datagen.core.geometry import derive_relations, leads
from datagen.core.pictures import mask_extent
from datagen.core.progress import Progress, unwatched
from datagen.core.vocabulary import ATTRIBUTES
from datagen.language.description import caption
from datagen.store.manifest import Manifest
from datagen.store.rows import Labels, Row, Sample
from datagen.store.shards import read_rows
from datagen.store.verify_scenes import Silhouette, geometry_faults, is_true, scene_faults
from datagen.store.writer import unlisted_files


def find_faults(folder: Path, progress: Progress = unwatched, silhouette: Silhouette | None = None) -> Iterator[str]:
    """Masks are compared with the objects' meshes only if `silhouette` draws those."""
    manifest = Manifest.read(folder)
    if not manifest.finished:
        yield f"The data set {folder} is unfinished."
    for path in unlisted_files(folder, manifest):
        if path.suffix == ".parquet":
            yield f"{path} is not in the manifest, yet other programs would read it as part of the set."
    done, total = 0, sum(manifest.counts.values())
    for split in manifest.counts:
        next_id = 0
        for shard in manifest.shards_of(split):
            if fault := shard.fault(folder):
                yield fault
            else:
                rows = read_rows(folder / shard.path)
                if [row.labels.id for row in rows] != list(range(next_id, next_id + shard.rows)):
                    yield f"The shard {shard.path} does not hold the {shard.rows} scenes from {next_id} on."
                for first in range(0, len(rows), manifest.rows_per_scene):
                    faults = _faults_of_scene(rows[first : first + manifest.rows_per_scene], manifest, silhouette)
                    index = rows[first].labels.id // manifest.rows_per_scene
                    yield from (f"{split} scene {index}: {fault}." for fault in faults)
            next_id = shard.start + shard.rows
            done += shard.rows
            progress(done, total)


def _faults_of_scene(rows: Sequence[Row], manifest: Manifest, silhouette: Silhouette | None) -> Iterator[str]:
    has_several_rows = manifest.rows_per_scene > 1
    for row in rows:
        faults = list(_label_faults(row.labels, manifest))
        try:
            sample = row.decoded()
        except (ValueError, OSError):
            faults.append("a picture cannot be decoded")
        else:
            faults += _picture_faults(sample)
            if has_several_rows or manifest.output.get("amodal") or silhouette:
                faults += geometry_faults(sample, manifest, silhouette)
        yield from (f"in row {row.labels.id}, {fault}" if has_several_rows else fault for fault in faults)
    if has_several_rows:
        yield from scene_faults([row.labels for row in rows], manifest)


def _label_faults(labels: Labels, manifest: Manifest) -> Iterator[str]:
    vocabulary, objects, relations = manifest.vocabulary, labels.objects, labels.relations
    for thing in objects:
        for attribute in ATTRIBUTES:
            if getattr(thing, attribute) not in (None, *vocabulary.values(attribute)):
                yield f"the {attribute} {getattr(thing, attribute)!r} is not in the vocabulary"
    known = range(len(objects))
    if any(a not in known or b not in known or p not in vocabulary.predicates for a, p, b in relations):
        yield "a relation names an unknown object or predicate"
        return
    if manifest.rules and labels.directions:
        derived = derive_relations(objects, labels.directions, manifest.rules, vocabulary)
        # A predicate without a rule, or whose rule needs a field that the objects lack, cannot be checked.
        checked = leads(objects, labels.directions, manifest.rules, vocabulary)
        if differing := sorted(set(derived) ^ {each for each in relations if each.predicate in checked}):
            yield f"the relation {tuple(differing[0])} {'is missing' if differing[0] in derived else 'is not true'}"
    choices = range(max(1, len(relations) or len(objects)))
    if manifest.output.get("states_where"):
        if not is_true(labels.caption, labels, vocabulary):
            yield f"the caption {labels.caption!r} does not follow from the labels"
        if not labels.twin and not is_true(manifest.output.get("where", ""), labels, vocabulary):
            yield "what --where asked for is not true"
    elif manifest.config.get("format") != "captions" and not any(
        caption(objects, relations, choice, vocabulary) == labels.caption for choice in choices
    ):
        yield f"the caption {labels.caption!r} does not follow from the labels"


def _picture_faults(sample: Sample) -> Iterator[str]:
    pictures = [picture for picture in (sample.image, sample.mask, sample.depth) if picture is not None]
    if any(picture.shape[:2] != (sample.height, sample.width) for picture in pictures):
        yield f"a picture is not {sample.width} x {sample.height}"
    if sample.mask is not None:
        if sample.mask.max() > len(sample.objects):
            yield "the mask shows an object that is not listed"
        for index, thing in enumerate(sample.objects):
            if not thing.pixels or mask_extent(sample.mask == index + 1) != (thing.box, thing.pixels):
                yield f"the box or pixel count of object {index} differs from its mask"
