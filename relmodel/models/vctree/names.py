"""The names of this package's models, by which one knows another's run when it takes its weights."""

PARSERS = VCTREE, MOTIFS, FREQ, ANSWERER = "vctree", "motifs", "freq", "vctree-vqa"
