"""Training, scoring and the `kabale` command."""
