"""Training the grounded model from pictures and their captions, with the objects' places as latent variables."""
