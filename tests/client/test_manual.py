import shutil

from tests.client.support import environment_of
from tests.support.manual import run_page
from tests.support.real_data import real_table


def test_the_clients_page_runs(embedded, tmp_path, capsys):
    shutil.copy(real_table("penguins.csv"), tmp_path)
    names, _ = run_page("docs/client.md", tmp_path, environment_of(embedded))
    printed = capsys.readouterr().out
    assert "95% interval" in printed
    assert "Did you mean 'species'?" in printed
    assert names["tree"].low < names["tree"].value < names["tree"].high
    assert len(names["predictions"]) == 344 * 3
    assert names["ranking"].mean_ranks["DummyClassifier"] == 3
