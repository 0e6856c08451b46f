"""The statistics: tables and a request in, a report out. `pipeline` is the way in."""
