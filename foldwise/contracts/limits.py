"""The stated limits. An operator sets each through `FOLDWISE_` and its name in capitals."""

from foldwise.contracts.base import Output


class Limits(Output):
    max_upload_bytes: int = 2**30
    max_unpacked_bytes: int = 8 * 2**30
    max_rows: int = 20_000_000
    max_columns: int = 25_000
    max_request_bytes: int = 16 * 2**20
    max_request_depth: int = 32
    max_request_values: int = 200_000
    """JSON values in a request, apart from the cells of `data`."""
    max_grid_points: int = 1_000
    """Over all the models of a job."""
    max_fits: int = 1_000_000
    max_kept_predictions: int = 250_000_000
    """Values that a job keeps for its report: test rows x splits x candidates x (1 + classes)."""
    max_encoded_width: int = 25_000
    """Columns that reach an estimator, after one-hot encoding and polynomial features."""
    max_classes: int = 1_000
    max_slice_values: int = 200
    """Distinct values in one slice column."""
    max_queued_jobs: int = 1_000
    """Unfinished jobs of one project."""
