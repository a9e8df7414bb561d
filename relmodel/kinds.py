"""The names that --model takes."""

SAMPLERS = GROUNDED, EBM = "grounded", "ebm"
PARSERS = VCTREE, MOTIFS, FREQ, ANSWERER = "vctree", "motifs", "freq", "vctree-vqa"
JUDGES = DETECTOR, CLASSIFIER = "judge", "classifier"
