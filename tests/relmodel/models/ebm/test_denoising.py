import itertools
import math
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import relmodel
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Clause, Phrase
from datagen.language.parser import parse
from relmodel.core.randomness import RandomGenerator
from relmodel.models.ebm.denoising.features import AttributeFeatures, by_role
from relmodel.models.ebm.denoising.relation_energy import RelationEnergy, pair_support
from relmodel.models.ebm.denoising.sampler import reverse_diffusion
from relmodel.models.ebm.denoising.settings import DenoisingSettings, DiffusionSettings
from relmodel.training import presets
from support.commands import finish, relc
from support.ranks import two_ranks
from support.squares import COLORS

CPU = torch.device("cpu")
FIRST, SECOND = "a red square left of a blue square", "a green square right of the blue square"
SMALL = {"image_size": 16, "batch_size": 16, "denoising": {"widths": [16, 32, 32]}}


def train(data, out, steps, config=SMALL, **options):
    return relmodel.train(data, out, model="ebm", preset="cpu", steps=steps, config=config, device="cpu", **options)


def test_the_fft_gives_the_sum_over_all_pairs_of_cells():
    rng, across = RandomGenerator(0, CPU), 3
    places, ratios = rng.uniform((1, 2, 2, across, across)), rng.uniform((1, 2, 2, 2 * across, 2 * across))
    wanted = torch.zeros_like(places)
    for y, x, other_y, other_x in itertools.product(range(across), repeat=4):
        ratio = ratios[0, :, :, y - other_y, x - other_x]
        wanted[0, 0, :, y, x] += ratio @ places[0, 1, :, other_y, other_x]
        wanted[0, 1, :, other_y, other_x] += places[0, 0, :, y, x] @ ratio
    torch.testing.assert_close(pair_support(places, ratios), wanted)


def test_an_object_named_alone_attends_to_one_end():
    words = Vocabulary(("square",), colors=tuple(COLORS))
    encoder = AttributeFeatures(words)
    terms = encoder.features([parse(text, words).clauses[0] for text in (FIRST, "a red square")], CPU)
    output = RelationEnergy(DenoisingSettings(), 4, 6)(torch.ones(1, 64, 5, 5), terms)
    torch.testing.assert_close(output.attention.sum((2, 3)), torch.tensor([[1.0, 1.0], [1.0, 0.0]]))
    assert output.energies[1].item() == pytest.approx(0, abs=1e-5)  # Untrained, it knows nothing of the picture.


@pytest.mark.parametrize("leaks", [False, True])
def test_no_weights_lower_the_energy_of_all_relations_at_once(leaks):
    """exp(-E) is a likelihood ratio, with a mean of at most 1. The control lets the phrases see the predicate too."""
    words = Vocabulary(("square",), colors=tuple(COLORS))
    triples = itertools.product(COLORS, words.predicates, COLORS)
    clauses = [Clause(Phrase(color=a), name, Phrase(color=b)) for a, name, b in triples]
    terms = AttributeFeatures(words).features(clauses, CPU)
    if leaks:
        terms = terms._replace(phrases=by_role(terms.predicates))
    torch.manual_seed(0)
    energy, cells = RelationEnergy(DenoisingSettings(), terms.phrases.shape[-1], 6), torch.randn(1, 64, 4, 4)
    optimizer = torch.optim.Adam(energy.parameters(), 0.02)
    for _ in range(100):
        optimizer.zero_grad()
        (mean := energy(cells, terms, reference=terms).energies.mean()).backward()
        optimizer.step()
    assert (mean.item() < -0.05) == leaks


@pytest.mark.parametrize("eta", [0.0, 1.0, 3.0])
def test_the_sampler_draws_a_gaussian_from_its_exact_denoiser(eta):
    mean, deviation = 0.1, 0.3

    def denoise(noised, sigma):
        return mean + (noised - mean) * deviation**2 / (deviation**2 + sigma**2)

    settings = DiffusionSettings(steps=500, sigma_max=10.0, sigma_min=0.01, eta=eta)
    samples = reverse_diffusion(denoise, torch.zeros(4000), settings, RandomGenerator(0, CPU))
    assert samples.mean().item() == pytest.approx(mean, abs=0.02)
    assert samples.std().item() == pytest.approx(deviation, rel=0.06)


@pytest.mark.parametrize("encoder", ["learned", "clip", "clip-sentence"])
def test_each_encoder_resumes_exactly_and_works_at_an_odd_size(toy, clip, encoder):
    config = SMALL | {"image_size": 18, "diffusion": {"steps": 2}}
    options = {"encoder": encoder, "text_model": None if encoder == "learned" else clip}
    train(toy, "broken", 2, config, **options)
    runs = [train(toy, out, 4, config, **options) for out in ("broken", "whole")]
    torch.testing.assert_close(*(load_file(run / "state.safetensors") for run in runs))
    model, image = relmodel.load(runs[0], "cpu"), np.full((30, 50, 3), 128, np.uint8)
    assert model.generate(f"{FIRST} and {SECOND}", 2).shape == (2, 16, 16, 3)
    assert model.edit(image, FIRST).shape == image.shape
    true, flipped = (model.energy(toy["test"][0].image, FIRST.replace("left", side))[0] for side in ("left", "right"))
    assert math.isfinite(true)
    assert true != flipped


def test_two_ranks_train_it(toy):
    Path("small.toml").write_text("image_size = 16\nbatch_size = 4\ndiffusion = { steps = 2 }")
    command = ("train", "--data", toy.path, "--model", "ebm", "--preset", "cpu", "--device", "cpu", "--out", "run")
    with two_ranks("-m", "relc", *command, "--config", "small.toml", "--steps", 3) as ranks:
        printed = [finish(rank)[1] for rank in ranks]
    assert "in 2 ranks" in printed[0]
    assert "Resuming at step 3" in relc(*command, "--config", "small.toml", "--steps", 4).stderr


def test_settings_of_contrastive_divergence_stay_valid_and_are_named(toy):
    Path("old.toml").write_text("image_size = 16\nbatch_size = 4\nshift = 1\nchains = { count = 4, share = 0.5 }")
    command = ("train", "--data", toy.path, "--model", "ebm", "--preset", "cpu", "--device", "cpu", "--steps", 1)
    assert relc(*command, "--config", "old.toml").stderr.count("These settings have no effect: shift, chains.") == 1


def test_a_contrastive_run_of_the_cpu_preset_goes_on_as_it_was_made(toy, monkeypatch):
    tiny = presets.read_toml(presets.ASSETS / "presets/ebm.toml")["tiny"]
    with monkeypatch.context() as earlier:
        earlier.setattr(presets, "read_toml", lambda path: {"cpu": tiny})
        train(toy, "broken", 2, None)
        whole = train(toy, "whole", 4, None)
    resumed = train(toy, "broken", 4, None)
    torch.testing.assert_close(*(load_file(run / "state.safetensors") for run in (whole, resumed)))
