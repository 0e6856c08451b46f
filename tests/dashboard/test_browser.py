import pandas as pd
import pytest
from playwright.sync_api import expect

from foldwise.client.layout import number
from foldwise.store.keys import ticket_of
from foldwise_service.dashboard.access import COOKIE
from foldwise_service.examples import EXAMPLES
from tests.service.calls import SCORING, estimate, listed, run, submit, upload
from tests.support.real_data import real_table

MARKUP = '<img src=x onerror="alert(1)">$\\frac$ {{7*7}} 名'


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def send_file(page, file):
    page.get_by_label("Upload a table").set_input_files(file)
    press(page, "Upload")


def begin_job(page, file, kind, target):
    send_file(page, real_table(file))
    page.get_by_role("link", name="Start a job").click()
    page.get_by_role("radio", name=kind).check()
    page.locator("[name=target]").select_option(target)


def fill_model(page, position, estimator, params="", scaler="", name=""):
    row = page.locator(".model:visible").nth(position)
    row.locator("[name=estimator]").select_option(estimator)
    row.locator("[name=scaler]").select_option(scaler)
    row.get_by_label("Parameters").fill(params)
    row.get_by_label("Name").fill(name)


def finish(page, http):
    """The job as the API has it, once the page has turned into its report."""
    press(page, "Start the job")
    page.locator(".summary, .problem").wait_for(timeout=120_000)
    assert page.locator(".problem, .error").all_inner_texts() == []
    return http.get(f"/v1/jobs/{page.url.split('/')[-1]}").json()


def charts(page):
    """Their titles, once the browser has shown that it can decode each."""
    page.evaluate("Promise.all([...document.images].map(image => image.decode()))")
    return page.locator("figure h3").all_inner_texts()


def test_bias_or_variance_and_then_whether_more_rows_help(page, http):
    begin_job(page, "Auto.csv", "Bias and variance", "mpg")
    fill_model(page, 0, "DecisionTreeRegressor", "max_depth=grid(1, 3, None)", name="tree")
    page.check("[name=exclude][value=name]")
    first = finish(page, http)
    assert first["request"]["models"][0]["grid"] == {"max_depth": [1, 3, None]}
    expect(page.locator(".summary")).to_have_text(first["report"]["summary"].replace("`", ""))
    assert charts(page)[0] == "Bias and variance against max_depth"

    page.get_by_role("link", name="Ask more").click()
    page.get_by_label("Learning curve").check()
    second = finish(page, http)
    assert charts(page)[0] == "Learning curve"
    for field in ("target", "models", "features"):
        assert second["request"][field] == first["request"][field]
    assert "name" not in second["request"]["features"]


def test_logged_predictions_fold_by_fold(page, http):
    begin_job(page, "hpc_cv.parquet", "Logged predictions", "obs")
    expect(page.locator("[name=estimator]").first).to_be_hidden()
    page.locator("[name=prediction]").first.select_option("pred")
    page.get_by_label("Probabilities").first.fill("VF, F, M, L")
    page.check("[name=slices][value=Resample]")
    finish(page, http)
    # Published for this table, with the probability columns matched by name.
    page.get_by_role("link", name="roc_auc 0.8693").click()
    expect(page.locator("[aria-current=true]")).to_contain_text("roc_auc")
    assert {"By Resample", "Calibration of pred"} <= set(charts(page))
    expect(
        page.locator("details", has_text="Estimates by slice").locator("tbody tr")
    ).to_have_count(10)


def test_a_challenger_against_the_champion_by_slice(page, http):
    begin_job(page, "adult-test.csv", "Cross-validation", "column15")
    fill_model(page, 0, "DecisionTreeClassifier", "max_depth=6", name="champion")
    press(page, "Add a model")
    fill_model(page, 2, "DecisionTreeClassifier", "max_depth=1", name="challenger")
    page.locator("[name=metric]").select_option("accuracy")
    page.get_by_label("Margin").fill("0.01")
    page.check("[name=slices][value=column10]")
    page.get_by_text("More options").click()
    page.get_by_label("Folds").fill("5")
    job = finish(page, http)
    assert job["request"]["compare"]["margins"] == {"accuracy": 0.01}
    assert "challenger against champion, by column10" in charts(page)
    expect(page.locator("figure", has_text="margin of 0.01")).to_have_count(2)
    expect(page.locator("td .pill").first).to_have_text("worse")


def test_selection_leads_with_the_honest_score(page, http):
    begin_job(page, "penguins.csv", "Selection", "species")
    fill_model(page, 0, "KNeighborsClassifier", "n_neighbors=grid(1, 15)", "StandardScaler")
    fill_model(page, 1, "DecisionTreeClassifier")
    page.get_by_text("More options").click()
    page.get_by_label("Folds").fill("3")
    job = finish(page, http)
    honest = estimate(job, metric="accuracy", quantity="nested")["value"]
    expect(page.locator(".tiles strong").first).to_have_text(number(honest))
    assert charts(page)[0] == "The honest score"


def test_a_score_forward_in_time(page, http):
    begin_job(page, "Bikeshare.csv", "Cross-validation", "bikers")
    fill_model(page, 0, "DecisionTreeRegressor", "max_depth=6")
    page.get_by_label("Time 1").select_option("day")
    page.get_by_label("Time 2").select_option("hr")
    for leak in ("casual", "registered"):
        page.check(f"[name=exclude][value={leak}]")
    request = finish(page, http)["request"]
    assert (request["time"], request["resampling"]["scheme"]) == (["day", "hr"], "forward")
    assert not {"casual", "registered"} & set(request["features"])
    assert "Forward in time" in charts(page)


def test_a_refused_file_stays_chosen_beside_the_option_that_settles_it(page):
    content = "city;size\nZürich;1,5\nKöln;2,5\n".encode("cp1252")
    send_file(page, {"name": "cities.csv", "mimeType": "text/csv", "buffer": content})
    expect(page.get_by_role("alert")).to_contain_text("encoding")
    page.get_by_label("encoding").fill("cp1252")
    press(page, "Upload")
    expect(page.locator("h1")).to_have_text("cities.csv")
    expect(page.locator(".facts")).to_contain_text("cp1252")
    expect(page.locator("tbody tr").first).to_contain_text("Zürich")


def test_an_error_stands_beside_what_was_typed(page, http, site):
    page.goto(f"{site.url}/datasets/{upload(http)}/new-job")
    page.locator("[name=target]").select_option("y")
    fill_model(page, 0, "LinearRegression")
    fill_model(page, 1, "Ridge", "alpah=2", "RobustScaler")
    press(page, "Start the job")
    row = page.locator(".model:visible").nth(1)
    expect(row.get_by_role("alert")).to_contain_text("Did you mean 'alpha'?")
    expect(row.get_by_label("Parameters")).to_have_value("alpah=2")
    row.get_by_label("Parameters").fill("alpha=2")
    ridge = finish(page, http)["request"]["models"][1]
    assert (ridge["params"], ridge["steps"][0]["estimator"]) == ({"alpha": 2}, "RobustScaler")


def test_sign_in_then_watch_cancel_and_delete_a_job(visitor, idle):
    job = submit(idle.http)["id"]
    visitor.goto(f"{idle.url}/jobs/{job}")
    visitor.get_by_label("API key").fill(idle.key)
    press(visitor, "Sign in")
    expect(visitor.locator("[data-progress]")).to_contain_text("No worker is alive")
    assert visitor.evaluate("document.cookie") == ""
    press(visitor, "Cancel")
    expect(visitor.locator("main .pill")).to_have_text("canceled")
    visitor.get_by_text("Delete", exact=True).click()
    press(visitor, "Delete for good")
    expect(visitor.locator(".empty")).to_be_visible()
    assert listed(idle.http, "/v1/jobs") == []
    press(visitor, "Sign out")
    expect(visitor.locator("h1")).to_have_text("Sign in")


def test_a_waiting_page_follows_its_job_without_a_reload(visitor, idle):
    job = submit(idle.http)["id"]
    visitor.context.add_cookies([{"name": COOKIE, "value": ticket_of(idle.key), "url": idle.url}])
    visitor.goto(f"{idle.url}/jobs/{job}")
    expect(visitor.get_by_role("progressbar")).to_be_visible()
    idle.http.post(f"/v1/jobs/{job}/cancel")
    expect(visitor.locator("main .pill")).to_have_text("canceled")


def test_a_form_on_another_port_cannot_use_the_cookie(page, http, site, idle):
    dataset = upload(http)
    elsewhere = f"{idle.url}/elsewhere"
    form = f'<form method="post" action="{site.url}/datasets/{dataset}/delete"><button>Go</button>'
    page.route(elsewhere, lambda route: route.fulfill(content_type="text/html", body=form))
    page.goto(elsewhere)
    press(page, "Go")
    expect(page.locator("h1")).to_have_text("Forbidden")
    assert http.get(f"/v1/datasets/{dataset}").status_code == 200


def test_users_text_stays_text_and_every_page_fits_a_phone(page, http, site):
    rows = [[x, f"{MARKUP}{int(x + x % 7 > 22)}", f"{MARKUP}{x % 2}"] for x in range(40)]
    table = pd.DataFrame(rows, columns=[MARKUP + end for end in "xys"])
    dataset = upload(http, table.to_parquet(), name="<b>&.parquet")
    models = [{"name": MARKUP + name, "estimator": name} for name in ("GaussianNB", "SVC")]
    request = {"kind": "cross_validation", "dataset": dataset, "target": MARKUP + "y"}
    job = run(
        http,
        request | {"models": models, "slices": [MARKUP + "s"], "metadata": {MARKUP: MARKUP}},
        resampling={"scheme": "kfold", "folds": 3},
    )["id"]
    page.set_viewport_size({"width": 360, "height": 700})
    form = f"/datasets/{dataset}/new-job?like={job}"
    for path in ("/", "/jobs", f"/jobs/{job}", f"/datasets/{dataset}", form, "/estimates"):
        page.goto(site.url + path)
        assert MARKUP in page.locator("main").text_content(), path
        assert page.locator("img:not(figure > img)").count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        charts(page)


def test_a_metric_is_followed_across_jobs(page, http, site):
    for month in (3, 1, 2):
        job = run(http, SCORING, as_of=f"2026-0{month}-01T00:00:00Z", metadata={"odd": month % 2})
    page.goto(f"{site.url}/jobs/{job['id']}")
    page.get_by_role("link", name="Follow over time").click()
    expect(page.locator("tbody a")).to_contain_text(["2026-03", "2026-02", "2026-01"])
    assert charts(page) == ["roc_auc over time"]
    page.get_by_label("Metadata").fill("odd=0")
    press(page, "Filter")
    expect(page.locator("tbody a")).to_contain_text(["2026-02"])
    expect(page.locator("tbody tr")).to_have_count(1)


@pytest.mark.parametrize("kind", EXAMPLES)
def test_the_exported_file_stands_alone(visitor, http, tmp_path, kind):
    job = run(http, EXAMPLES[kind]["value"], metrics=None)
    reply = http.get(f"/v1/jobs/{job['id']}/report", params={"format": "html"})
    assert reply.headers["content-type"] == "text/html; charset=utf-8"
    (file := tmp_path / "report.html").write_bytes(reply.content)
    visitor.context.set_offline(True)
    visitor.goto(file.as_uri())
    expect(visitor.locator(".summary")).to_have_text(job["report"]["summary"].replace("`", ""))
    expect(visitor.locator(".lead")).to_have_css("border-radius", "12px")
    metrics = {each["metric"] for each in job["report"]["estimates"]}
    assert visitor.locator(".charts").count() == len(metrics) <= len(charts(visitor))
    assert visitor.locator("script, form").count() == 0
