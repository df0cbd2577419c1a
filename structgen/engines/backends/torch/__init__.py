"""The torch engine: any causal transformers model, on CPU, CUDA or an Apple GPU."""
