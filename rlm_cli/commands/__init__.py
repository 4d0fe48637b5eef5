"""One module a command; `rlm_cli.main` loads only the one that is run."""
