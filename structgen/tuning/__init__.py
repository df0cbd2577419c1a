"""Train a model on labelled rows, measure it on rows kept aside, and calibrate it."""
