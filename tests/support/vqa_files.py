"""Files in the published layout of VQA 2.0. Each picture is one colour, which its first question asks for."""

import json
from pathlib import Path

from PIL import Image

COLORS = ("red", "blue")
QUESTIONS, ANNOTATIONS = "v2_OpenEnded_mscoco_{}_questions.json", "v2_mscoco_{}_annotations.json"


def vqa_files(folder, parts=("train2014", "val2014"), pictures=6):
    for part in parts:
        (Path(folder) / part).mkdir(parents=True)
        questions, annotations = [], []
        for picture in range(pictures):
            color = COLORS[picture % 2]
            Image.new("RGB", (48, 32), color).save(f"{folder}/{part}/COCO_{part}_{picture:012d}.jpg")
            asked = [
                ("What color is the wall?", "other", [color] * 9 + ["Dark"]),
                ("Is it wet?", "yes/no", ["no"] * 10),
            ]
            for number, (text, kind, answers) in enumerate(asked):
                ids = {"image_id": picture, "question_id": 1000 * picture + number}
                given = [{"answer": a, "answer_confidence": "yes", "answer_id": i} for i, a in enumerate(answers, 1)]
                questions.append(ids | {"question": text})
                annotations.insert(
                    0, ids | {"answer_type": kind, "multiple_choice_answer": answers[0], "answers": given}
                )
        head = {"info": {"version": "2.0"}, "data_type": "mscoco", "data_subtype": part}
        Path(folder, QUESTIONS.format(part)).write_text(json.dumps(head | {"questions": questions}))
        Path(folder, ANNOTATIONS.format(part)).write_text(json.dumps(head | {"annotations": annotations}))
    return Path(folder)
