"""What the tests of the client, the command line, the examples and the manual share."""

from foldwise import Client, Report


def client_of(service, **options):
    return Client(service.url, service.key or "", **{"progress": False} | options)


def environment_of(service):
    return {"FOLDWISE_URL": service.url, "FOLDWISE_API_KEY": service.key or ""}


def report_with(estimates=(), comparisons=(), sha256="0", **fields):
    """A report of these estimates, each given by the fields that matter to the test."""
    key = {"model": "model", "metric": "accuracy", "quantity": "test"}
    paired = key | {"baseline": "baseline", "difference": 0, "test": "mcnemar"}
    request = {"kind": "predictions", "target": "y", "models": [{"prediction": "guess"}]}
    provenance = {"request": request, "dataset_sha256": sha256, "versions": {}, "fitter": None}
    counts = dict.fromkeys(["rows_used", "rows_dropped", "fits", "failed_fits", "seconds"], 0)
    report = {
        "job": "job_1",
        "kind": "predictions",
        "summary": "A summary.",
        "estimates": [key | estimate for estimate in estimates],
        "comparisons": [paired | comparison for comparison in comparisons],
        "findings": [],
        "details": {},
        "provenance": provenance | counts,
    }
    return Report.model_validate(report | fields)
