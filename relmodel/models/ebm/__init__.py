"""The paper's model: one network that gives an energy to an image and a relation."""
