"""The baselines of Liu et al. (2021), on one StyleGAN2 (Karras et al., 2020)."""
