"""The energy model that trains by denoising score matching, as the `cpu` and `gpu` presets do."""
