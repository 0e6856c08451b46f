"""The .632 and .632+ rules (Efron 1983; Efron and Tibshirani 1997)."""

IN_BAG = 0.632
OUT_OF_BAG = 0.368


def point632(apparent: float, left_out: float) -> float:
    return apparent + IN_BAG * (left_out - apparent)


def point632_plus(apparent: float, left_out: float, no_information: float) -> float:
    """For a loss: .632, moved towards the left-out loss as far as the model overfits.

    The left-out loss is capped at the no-information loss, which keeps the rate of overfitting in
    [0, 1]. The result is a weighted mean of the three arguments, so it stays in their range.
    """
    plain = point632(apparent, left_out)
    excess = min(left_out, no_information) - apparent
    if not excess > 0:
        return plain
    overfitting = excess / (no_information - apparent)
    return plain + excess * OUT_OF_BAG * IN_BAG * overfitting / (1 - OUT_OF_BAG * overfitting)
