"""Attention that reads the shared KV cache in place."""
