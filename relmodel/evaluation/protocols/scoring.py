"""Scores a folder of pictures by a protocol, and writes the results."""

import json
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import torch

from datagen.core.errors import RelcError, first_few, require
from datagen.core.outputs import write_output
from datagen.core.pictures import read_picture
from datagen.core.progress import Progress
from relmodel.evaluation.cache import ResultCache
from relmodel.evaluation.protocols.folders import find_pictures
from relmodel.evaluation.protocols.geneval import GENEVAL
from relmodel.evaluation.protocols.perception import Perception
from relmodel.evaluation.protocols.prompt_files import read_prompts
from relmodel.evaluation.protocols.protocol import Prompt, Protocol, ScoredPrompt
from relmodel.evaluation.protocols.visor import VISOR
from relmodel.evaluation.results_folder import open_results_folder, write_results

PROTOCOLS = {each.name: each for each in (VISOR, GENEVAL)}
VERDICTS_NAME = "verdicts.jsonl"
_log = logging.getLogger("relc")


def score_folder(
    protocol: Protocol,
    prompts_file: Path,
    images: Path,
    detector: str,
    most_prompts: int | None,
    out: Path | None,
    device: torch.device,
    progress: Progress,
) -> list[dict[str, Any]]:
    """The rows of results. A picture that is missing or cannot be read counts neither as right nor as wrong."""
    prompts = read_prompts(prompts_file, protocol)
    pictures = find_pictures(images, prompts, protocol)
    wanted = [index for index, prompt in enumerate(prompts) if prompt.demand][:most_prompts]
    work = [(prompts[index], pictures[index]) for index in wanted if index in pictures]
    require(work, f"{images} has no picture of the {len(wanted):,} prompts that are to be scored.")
    absent = [prompts[index].text for index in wanted if index not in pictures]
    notes = []
    if absent:
        count = f"{len(absent):,} of {len(wanted):,} prompts"
        notes.append(_warned(f"{count} have no picture, and are left out: {first_few(absent, most=3)}."))
    settings = {"protocol": protocol.name, "images": str(images.resolve()), "detector": detector}
    with open_results_folder(out, settings) if out else closing(ResultCache()) as cache:
        scored = _judge_all(work, images, protocol, protocol.perception(detector, device, cache), progress)
        samples = max(Counter(len(each.verdicts) for each in scored).items(), key=lambda item: item[::-1])[0]
        if uneven := [each.prompt.text for each in scored if len(each.verdicts) != samples]:
            notes.append(_warned(f"Most prompts have {samples} pictures, but not {first_few(uneven, most=3)}."))
        shared: dict[str, Any] = {"run": str(images), "data": str(prompts_file), "split": None, "detector": detector}
        shared |= {"prompts": len(scored), "left_out": len(wanted) - len(scored)}
        if samples > 1:
            shared["samples"] = samples
        if note := " ".join(filter(None, [protocol.note(detector), *notes])):
            shared["note"] = note
        rows = [
            {"task": protocol.name, "metric": metric, "relations": None, **numbers, **shared}
            for metric, numbers in protocol.metrics(scored, samples).items()
        ]
        if out:
            from relmodel.evaluation.protocols.report import render_report  # matplotlib takes a while to import.

            write_output(out / VERDICTS_NAME, "".join(f"{json.dumps(each)}\n" for each in _verdicts(scored)).encode())
            write_results(out, rows, render_report(protocol, rows, scored, images))
    return rows


def _judge_all(
    work: Sequence[tuple[Prompt, list[Path]]],
    folder: Path,
    protocol: Protocol,
    perception: Perception,
    progress: Progress,
) -> list[ScoredPrompt]:
    scored, unreadable, done, total = [], [], 0, sum(len(paths) for _, paths in work)
    for prompt, paths in work:
        verdicts = {}
        for path in paths:
            progress(done, total)
            done, name = done + 1, path.relative_to(folder).as_posix()
            try:
                pixels = read_picture(path)
            except RelcError:
                unreadable.append(name)
                continue
            verdicts[name] = protocol.judge(prompt.demand, pixels, perception)
        if verdicts:
            scored.append(ScoredPrompt(prompt, verdicts))
    require(scored, f"None of the pictures in {folder} can be read.")
    if unreadable:
        _log.warning("%s has pictures that cannot be read, which are left out: %s.", folder, first_few(unreadable))
    return scored


def _verdicts(scored: Sequence[ScoredPrompt]) -> list[Mapping[str, Any]]:
    return [
        {"file": name, "prompt": prompt.text, **verdict.passes, "reason": verdict.reason}
        | {"boxes": [[round(value, 4) for value in box] for box in verdict.boxes], "labels": verdict.labels}
        for prompt, verdicts in scored
        for name, verdict in verdicts.items()
    ]


def _warned(text: str) -> str:
    _log.warning("%s", text)
    return text
