"""Each times ours beside a stated baseline, in turns and in one run."""
