"""The ways of learning from labelled rows. Each writes the files that one method reads."""
