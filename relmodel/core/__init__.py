"""The Model interface, the run format, devices, common layers and text encoders."""
