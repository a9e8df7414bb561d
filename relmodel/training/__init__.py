"""What all models share: the loop with its EMA, batches, optimisers, presets and checkpoints."""
