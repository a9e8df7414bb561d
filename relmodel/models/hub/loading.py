"""From a name on the hub, or a folder, to a model. No code that comes with a model is ever run."""

import importlib.util
import json
import logging
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError

from datagen.core.errors import RelcError, require
from relmodel.core.devices import has_bfloat16
from relmodel.models.hub.chat import ChatModel
from relmodel.models.hub.similarity import OpenClipModel, TransformersClipModel

HUB_PREFIX = "hf:"
HubModel = ChatModel | OpenClipModel | TransformersClipModel
_EXAMPLES = "such as hf:timm/vit_base_patch32_clip_224.openai or hf:HuggingFaceTB/SmolVLM-256M-Instruct"


def load_hub_model(run: str, device: torch.device) -> HubModel:
    """`run` is "hf:NAME". A model with a config for open_clip is read with that, and any other with transformers."""
    name = run.removeprefix(HUB_PREFIX)
    require(name.strip(), f"Give a model's name or folder after {HUB_PREFIX}, {_EXAMPLES}.")
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        config = _config_file(name)
        with torch.random.fork_rng(devices=[]):
            return (_open_clip if config.name == "open_clip_config.json" else _transformers)(name, config, device)
    except RelcError:
        raise
    except (OSError, RuntimeError, ValueError, ImportError, SafetensorError) as error:
        raise RelcError(f"{run} could not be loaded: {_first_line(error)}.") from error


def _config_file(name: str) -> Path:
    names = ("open_clip_config.json", "config.json")
    if Path(name).is_dir():
        found = [path for each in names if (path := Path(name) / each).is_file()]
        require(found, f"The folder {name} holds no model: it has neither {' nor '.join(names)}.")
        return found[0]
    _require_package("huggingface_hub", "transformers", name)
    from huggingface_hub import errors, hf_hub_download

    for each in names:
        try:
            return Path(hf_hub_download(name, each))
        except errors.HFValidationError:
            raise RelcError(f"{name} is neither a folder nor a name on the hub, {_EXAMPLES}.") from None
        except (errors.EntryNotFoundError, OSError) as error:
            failure = error
    if isinstance(failure, errors.RepositoryNotFoundError):
        remedy = "Check the name. For a private or gated model, first run 'hf auth login'."
        raise RelcError(f"The Hugging Face hub has no model {name} that you may read. {remedy}")
    raise RelcError(
        f"{name} is not a folder, and could not be downloaded from the Hugging Face hub "
        f"({_first_line(failure.__cause__ or failure)}). Check the name and the connection, or give a model's folder."
    )


def _open_clip(name: str, config: Path, device: torch.device) -> HubModel:
    require("trust_remote_code" not in config.read_text(encoding="utf-8"), _needs_own_code(name))
    return OpenClipModel(name, device)


def _transformers(name: str, config: Path, device: torch.device) -> HubModel:
    _require_package("transformers", "transformers", name)
    import transformers
    from transformers.models.auto import modeling_auto

    transformers.logging.disable_progress_bar()
    settings = json.loads(config.read_bytes())
    kind = settings.get("model_type")
    if kind in modeling_auto.MODEL_FOR_ZERO_SHOT_IMAGE_CLASSIFICATION_MAPPING_NAMES:
        return TransformersClipModel(*_pretrained(transformers.AutoModelForZeroShotImageClassification, name, device))
    is_chat = kind in modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
    require(is_chat or "auto_map" not in settings, _needs_own_code(name))
    require(
        is_chat,
        f"{name} is neither a CLIP-like nor a chat vision model that transformers {transformers.__version__} knows: "
        f"its type is {kind or 'not stated'}. Name another, {_EXAMPLES}.",
    )
    network, processor = _pretrained(transformers.AutoModelForImageTextToText, name, device)
    require(getattr(processor, "chat_template", None), f"{name} has no chat template. Use its instruct version.")
    return ChatModel(network, processor)


def _pretrained(auto_class: Any, name: str, device: torch.device) -> tuple[Any, Any]:
    """The network and its processor."""
    from transformers import AutoProcessor

    processor = AutoProcessor.from_pretrained(name, trust_remote_code=False)
    dtype = torch.bfloat16 if device.type == "cuda" and has_bfloat16(device) else torch.float32
    network, report = auto_class.from_pretrained(name, dtype=dtype, trust_remote_code=False, output_loading_info=True)
    missing = sorted(report["missing_keys"])  # transformers would make up random ones.
    require(not missing, f"{name} lacks {len(missing)} of its weights, such as {''.join(missing[:1])}.")
    return network.to(device).eval(), processor


def _require_package(module: str, package: str, name: str) -> None:
    require(importlib.util.find_spec(module), f"{HUB_PREFIX}{name} needs {package}. Run: pip install {package}")


def _needs_own_code(name: str) -> str:
    return f"{name} needs code from its own repository, which relc never runs. Wrap it for relmodel.evaluate yourself."


def _first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200].rstrip(".")
