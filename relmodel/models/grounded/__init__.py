"""The default model. It sums relation energies over objects, plans a layout under that sum, and paints it."""
