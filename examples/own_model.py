"""A whole model: a relation's energy is a picture's squared distance from a template, which an MLP predicts.

relc train --model own_model:TEMPLATES --data DATA --minutes 1    # in this folder
relc generate "a red cube left of a blue sphere" --model own_model:TEMPLATES
"""

import random
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch import nn

import datagen
import relmodel


@dataclass(frozen=True)
class Settings:
    image_size: int = 16
    batch_size: int = 32
    average_decay: float = 0.99
    noise: float = 0.02  # Only sampling reads it.


class Templates(nn.Module):
    def __init__(self, settings, vocabulary):
        super().__init__()
        words = [None, *vocabulary.sizes, *vocabulary.colors, *vocabulary.materials, *vocabulary.shapes]
        self.codes = {word: code for code, word in enumerate(dict.fromkeys([*words, *vocabulary.predicates]))}
        self.embedding, self.shape = nn.Embedding(len(self.codes), 16), (3, settings.image_size, settings.image_size)
        self.mlp = nn.Sequential(nn.Linear(9 * 16, 128), nn.SiLU(), nn.Linear(128, 3 * settings.image_size**2))

    def forward(self, triples):
        """(triples, 3, size, size), for triples of subject, predicate and object."""
        keys = ("size", "color", "material", "shape")
        words = [[name, *(getattr(end, key, None) for end in (a, b) for key in keys)] for a, name, b in triples]
        codes = torch.tensor([[self.codes[word] for word in row] for row in words], device=self.embedding.weight.device)
        return self.mlp(self.embedding(codes).flatten(1)).view(-1, *self.shape).sigmoid()


class TemplateLearner(relmodel.Learner):
    def __init__(self, settings, vocabulary, device):
        super().__init__()
        self.network, self.device = Templates(settings, vocabulary).to(device), device
        self.optimizers = [torch.optim.Adam(self.network.parameters(), 3e-3)]

    def learn(self, batch, seed):
        rng, triples = random.Random(seed), []
        for scene in batch.scenes:
            a, name, b = rng.choice(scene.relations or [(0, None, 0)])
            triples.append((scene.objects[a], name, scene.objects[b] if name else None))
        loss = (self.network(triples) - batch.images(self.device)).square().mean()
        self.zero_grad()
        loss.backward()
        self.ranks.average_gradients(self.parameters())
        self.optimizers[0].step()
        return {"loss": loss.item()}


class TemplateModel(relmodel.Sampler):
    def __init__(self, settings, vocabulary, picture_size, device):
        self.network, self.vocabulary = Templates(settings, vocabulary).to(device).requires_grad_(False), vocabulary
        self.noise, self.size = settings.noise, picture_size

    def sample(self, description, seeds, progress=None):
        """The sum of the energies is a Gaussian's, around the mean of the templates."""
        clauses = self.read(description).clauses
        if any(clause.negated for clause in clauses):
            raise datagen.RelcError("This model cannot negate.")
        mean = self.network([clause[:3] for clause in clauses]).mean(0).permute(1, 2, 0).cpu().numpy()
        drawn = (np.random.default_rng(seed).normal(mean, self.noise).clip(0, 1) * 255 for seed in seeds)
        return np.stack([Image.fromarray(each.astype(np.uint8)).resize(self.size) for each in drawn])


TEMPLATES = relmodel.ModelSpec(
    settings=Settings, learner=TemplateLearner, model=TemplateModel, can=("generate",), sampler_keys=("noise",)
)
