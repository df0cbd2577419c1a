"""One module for each subcommand. `structgen.cli.app` lists them."""
