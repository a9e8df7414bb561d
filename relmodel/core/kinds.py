"""The names that --model takes."""

GROUNDED, EBM, STYLEGAN, GRAPH_GAN = "grounded", "ebm", "stylegan2", "scene-graph-gan"
SENTENCE_GANS = ("stylegan2-clip", "stylegan2-clip-multi")
SAMPLERS = (GROUNDED, EBM, STYLEGAN, *SENTENCE_GANS, GRAPH_GAN)
PARSERS = VCTREE, MOTIFS, FREQ, ANSWERER = "vctree", "motifs", "freq", "vctree-vqa"
JUDGES = DETECTOR, CLASSIFIER = "judge", "classifier"
