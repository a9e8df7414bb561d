"""Other people's models from the Hugging Face hub, which `relc eval --run hf:NAME` scores."""
