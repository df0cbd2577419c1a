"""Finding a model, and its tokenizer and chat template."""
