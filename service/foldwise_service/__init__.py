"""The gateway: Foldwise's HTTP API."""
