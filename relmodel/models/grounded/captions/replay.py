"""The layouts that were last inferred from training pictures. The planner and the attribute prior learn from them."""

import torch
from torch import Tensor, nn

from relmodel.models.grounded.layouts import VIEW_WIDTH, WORDS, Layouts


class LayoutBuffer(nn.Module):
    """A ring buffer. It is a module so that it follows the device and enters checkpoints."""

    added: Tensor
    votes: Tensor  # (scenes, objects, dimensions): the places as perception gave them, before the encoder moved them
    named: Tensor  # (scenes, objects): those whose words a caption has confirmed

    def __init__(self, capacity: int, objects: int, dimensions: int, latent_width: int) -> None:
        super().__init__()
        empty = Layouts(
            present=torch.zeros(objects, dtype=torch.bool),
            words=torch.zeros(objects, len(WORDS), dtype=torch.int64),
            turns=torch.zeros(objects),
            extents=torch.ones(objects, 3),
            places=torch.zeros(objects, dimensions),
            views=torch.zeros(VIEW_WIDTH),
            projections=torch.zeros(3, 4),
            latents=torch.zeros(objects, latent_width),
        )[None].repeated(capacity)
        self._fields = [name for name, tensor in vars(empty).items() if tensor is not None]
        for name in self._fields:
            self.register_buffer(name, getattr(empty, name))
        self.register_buffer("votes", empty.places.clone())
        self.register_buffer("named", empty.present.clone())
        self.register_buffer("added", torch.zeros((), dtype=torch.int64))

    def __len__(self) -> int:
        return min(int(self.added), len(self.votes))

    @torch.no_grad()
    def add(self, layouts: Layouts, votes: Tensor, named: Tensor) -> None:
        rows = (self.added + torch.arange(len(layouts), device=votes.device)) % len(self.votes)
        for name, values in {**vars(layouts), "votes": votes, "named": named}.items():
            if name != "centers":
                self.get_buffer(name)[rows] = values
        self.added += len(layouts)

    def layouts(self, rows: Tensor | slice) -> Layouts:
        return Layouts(**{name: self.get_buffer(name)[rows] for name in self._fields})
