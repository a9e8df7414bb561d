"""What all models share: the loop, data, devices, presets and the run folder."""
