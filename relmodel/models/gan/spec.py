"""The declarations of the four GAN baselines."""

from dataclasses import replace

from relmodel.models.gan.learner import GanLearner
from relmodel.models.gan.model import GanModel
from relmodel.models.gan.settings import GraphSettings, GuidedSettings, MultiSettings, SentenceSettings
from relmodel.training.spec import ModelSpec

STYLEGAN2 = ModelSpec(
    settings=GuidedSettings,
    learner=GanLearner,
    model=GanModel,
    can=("generate", "edit"),
    presets="stylegan2",
    sampler_keys=("search",),
    in_float32=True,
)
STYLEGAN2_CLIP = replace(STYLEGAN2, settings=SentenceSettings, learns_from=("objects", "text"))
STYLEGAN2_CLIP_MULTI = replace(STYLEGAN2_CLIP, settings=MultiSettings)
SCENE_GRAPH_GAN = replace(STYLEGAN2, settings=GraphSettings)
