"""From a config, a seed and an index to a `Scene`. A world is a TOML file that these modules interpret."""
