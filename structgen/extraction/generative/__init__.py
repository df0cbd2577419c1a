"""The generative method: a language model writes the value under the schema's filters."""
