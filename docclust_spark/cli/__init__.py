"""The `docclust` command: one file for each subcommand."""
