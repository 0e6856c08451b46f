import threading
import warnings

from sklearn.linear_model import Ridge

from tests.support.engine import evaluate
from tests.support.samples import job, kfold, regression


def test_only_the_estimators_own_warnings_reach_a_report(monkeypatch):
    fit = Ridge.fit

    def fit_amid_noise(self, *rows):
        queue = threading.Thread(target=warnings.warn, args=["lost the broker"])
        queue.start()
        queue.join()
        warnings.warn("unclosed socket", ResourceWarning, stacklevel=1)
        warnings.warn("ill-conditioned", stacklevel=1)
        return fit(self, *rows)

    monkeypatch.setattr(Ridge, "fit", fit_amid_noise)
    request = job("cross_validation", "Ridge", resampling=kfold(), fitter="sklearn")
    [finding] = evaluate(request, regression(60)).findings
    assert finding.message == "Ridge warned while fitting or predicting: ill-conditioned"
