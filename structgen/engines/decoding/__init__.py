"""The decoding loop: scheduler, cache, drafts, forks and guidance. It holds no tensors."""
