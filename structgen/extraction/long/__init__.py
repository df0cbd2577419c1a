"""Long documents: split into pieces, extracted as one batch, and merged by the schema."""
