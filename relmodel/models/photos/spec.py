"""The declaration of the model for photographs."""

from relmodel.models.photos.learner import PhotosLearner
from relmodel.models.photos.model import PhotosModel
from relmodel.models.photos.settings import PhotosSettings
from relmodel.training.spec import ModelSpec

PHOTOS = ModelSpec(
    settings=PhotosSettings,
    learner=PhotosLearner,
    model=PhotosModel,
    can=("retrieve", "parse"),
    fitted=PhotosSettings.fitted,
    presets="photos",
    sampler_keys=("detector", "threshold", "objects"),
    in_float32=True,
)
