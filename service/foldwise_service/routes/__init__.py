"""The HTTP routes. Each reads its request, calls one plain function, and shapes the reply."""

from foldwise_service.routes import datasets, jobs, results, service

# The router tries them in order, so polling comes first.
ROUTES = [route for group in (jobs, results, datasets, service) for route in group.router.routes]
