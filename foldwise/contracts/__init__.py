"""The requests and replies of the HTTP API, shared by every part of Foldwise."""
