"""Results become a table to hand on, with the corrections that people made. No model runs."""
