"""Detectors that need no download: a stand-in that reads drawn rectangles, and tiny random ones of `transformers`."""

import string

import numpy as np
import torch
from scipy import ndimage

from relmodel.core.open_vocabulary import Encoding, Proposals

# A rectangle's red channel says what it is, and its green channel is the detector's score in percent.
NOUNS = ("dog", "cat", "cup", "laptop", "stop sign", "table")
WIDTH, HEIGHT = 120, 80
_BACKGROUND_SCORE = 0.001


def drawn(*things):
    """A picture of (noun, x0, y0, x1, y1), each perhaps followed by a score. They must not touch their like."""
    pixels = np.full((HEIGHT, WIDTH, 3), 255, np.uint8)
    for noun, x0, y0, x1, y1, *score in things:
        pixels[y0:y1, x0:x1] = NOUNS.index(noun), round(100 * (score[0] if score else 0.4)), 0
    return pixels


class StandIn:
    """Like OWL-ViT, it gives an object a second box with a lower score, and ignores adjectives."""

    def __init__(self, repeats=True):
        self.passes, self._repeats = 0, repeats

    def encode(self, pixels):
        self.passes += 1
        return Encoding(torch.from_numpy(pixels), pixels.shape[1::-1])

    def detect(self, encoding, phrases):
        pixels, boxes, scores = encoding.tensor.numpy(), [[0.0, 0.0, 0.02, 0.02]], [[_BACKGROUND_SCORE] * len(phrases)]
        for code, noun in enumerate(NOUNS):
            for rows, columns in ndimage.find_objects(ndimage.label(pixels[..., 0] == code)[0]):
                box = np.array([columns.start, rows.start, columns.stop, rows.stop]) / (encoding.size * 2)
                score = pixels[rows.start, columns.start, 1] / 100
                for shift, share in [(0, 1), (0.005, 0.8)][: 1 + self._repeats]:
                    boxes.append((box + shift).tolist())
                    scores.append([share * score if each.endswith(noun) else _BACKGROUND_SCORE for each in phrases])
        return Proposals(torch.tensor(boxes).float(), torch.tensor(scores).float().logit(), torch.zeros(len(boxes), 1))


def use_stand_in(monkeypatch):
    detector = StandIn()
    for module in ("relmodel.models.photos.model", "relmodel.evaluation.protocols.perception"):
        monkeypatch.setattr(f"{module}.open_vocabulary_detector", lambda *_: detector)
    return detector


_TOWER = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}


def small_owl(folder, family="OwlViT"):
    """`family` may be "Owlv2" too."""
    import transformers

    pieces = ["!", *string.ascii_lowercase, *(f"{letter}</w>" for letter in string.ascii_lowercase)]
    vocabulary = {piece: code for code, piece in enumerate([*pieces, "<|startoftext|>", "<|endoftext|>"])}
    tokenizer = transformers.CLIPTokenizer(vocab=vocabulary, merges=[], pad_token="!", model_max_length=32)
    config = getattr(transformers, f"{family}Config")(
        text_config=_TOWER | {"vocab_size": len(vocabulary), "max_position_embeddings": 32},
        vision_config=_TOWER | {"image_size": 32, "patch_size": 8},
        projection_dim=16,
    )
    pictures = getattr(transformers, f"{family}ImageProcessor")(size={"height": 32, "width": 32})
    processor = getattr(transformers, f"{family}Processor")(pictures, tokenizer)
    return _saved(folder, getattr(transformers, f"{family}ForObjectDetection"), config, processor)


def small_grounding_dino(folder):
    import transformers

    # The network finds the phrases' ends by the codes that BERT gives these.
    codes = {"[PAD]": 0, "[UNK]": 100, "[CLS]": 101, "[SEP]": 102, "[MASK]": 103, ".": 1012, "?": 1029}
    words = {code: word for word, code in codes.items()} | dict(enumerate(["dog", "cat", "stop", "sign"], 1))
    tokenizer = transformers.BertTokenizer(vocab={words.get(code, f"[{code}]"): code for code in range(1030)})
    backbone = transformers.SwinConfig(embed_dim=8, depths=[1, 1], num_heads=[1, 1], window_size=2, out_indices=[1, 2])
    config = transformers.GroundingDinoConfig(
        backbone_config=backbone,
        text_config=transformers.BertConfig(**_TOWER, vocab_size=1030),
        **_small_transformer(),
        num_feature_levels=2,
        max_text_len=8,
    )
    pictures = transformers.GroundingDinoImageProcessor(size={"shortest_edge": 32, "longest_edge": 48})
    processor = transformers.GroundingDinoProcessor(pictures, tokenizer)
    return _saved(folder, transformers.GroundingDinoForObjectDetection, config, processor)


def small_detr(folder, classes):
    import transformers

    backbone = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1], out_indices=[1])
    config = transformers.DetrConfig(
        backbone_config=backbone, id2label=dict(enumerate(classes)), **_small_transformer()
    )
    processor = transformers.DetrImageProcessor(size={"shortest_edge": 32, "longest_edge": 48})
    return _saved(folder, transformers.DetrForObjectDetection, config, processor)


def _small_transformer():
    sizes = {"layers": 2, "ffn_dim": 16, "attention_heads": 2}
    halves = {f"{half}_{key}": value for half in ("encoder", "decoder") for key, value in sizes.items()}
    return {"d_model": 32, "num_queries": 6, **halves}


def _saved(folder, network_class, config, processor):
    torch.manual_seed(0)
    network = network_class(config)
    for weight in (each for each in network.parameters() if each.ndim > 1):
        torch.nn.init.normal_(weight, std=0.1)  # Some start at zero or far too large, and would give all boxes alike.
    network.save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)
