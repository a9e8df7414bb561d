"""Networks that say whether a picture fits a description. They share no network code with the models they score."""
