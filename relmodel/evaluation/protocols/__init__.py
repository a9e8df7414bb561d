"""Published protocols that score any text-to-image model from a folder of its pictures, with no data set."""
