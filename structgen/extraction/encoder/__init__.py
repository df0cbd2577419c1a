"""The encoder method: one pass of a small trained model points at values and picks choices."""
