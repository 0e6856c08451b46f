"""The pages for people: rendered on the server, from the same functions as the API."""
