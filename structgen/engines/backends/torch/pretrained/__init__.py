"""Any causal model that transformers can load."""
