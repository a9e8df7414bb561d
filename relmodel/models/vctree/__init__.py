"""From a picture to a scene graph: VCTree (Tang et al., 2019), its ablations and its baselines."""
