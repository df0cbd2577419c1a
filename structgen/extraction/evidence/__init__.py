"""Where each value stands in its document, and how far it can be trusted."""
