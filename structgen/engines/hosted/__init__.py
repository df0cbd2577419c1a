"""For engines that take a JSON Schema and no masks: the schema out, and a valid value back."""
