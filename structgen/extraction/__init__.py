"""From a document to a validated value with its evidence, on any engine."""
