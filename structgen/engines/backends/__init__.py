"""Back ends run forward passes for structgen's own decoding loop."""
