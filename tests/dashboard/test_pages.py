import html
import re
import subprocess
import sys

import pandas as pd
import pytest

from foldwise_service.dashboard.rendering import KINDS
from foldwise_service.examples import EXAMPLES, HOURS, MARKS, PASSED
from tests.service.calls import FITTING, SCORING, WAIT, run, submit, upload
from tests.support.manual import run_page

CLASS = pd.DataFrame(
    {"hours": HOURS, "mark": MARKS, "passed": PASSED, "p=yes": [each / 20 for each in HOURS]}
).to_csv(index=False)
FORM = {"kind": "cross_validation", "target": "mark", "estimator": "Ridge"}
LOGGED = {"kind": "predictions", "target": "passed", "probabilities": "yes=p=yes"}


@pytest.fixture
def form_page(http):
    return f"/datasets/{upload(http, CLASS.encode())}/new-job"


def started(http, form_page, form):
    reply = http.post(form_page, data=form)
    assert reply.status_code == 303, re.findall('role="alert">(.*)', reply.text)
    return http.get("/v1" + reply.headers["location"]).json()["request"]


def jobs_on(reply):
    return re.findall(r'href="/jobs/(job_\w+)', reply.text)


def test_the_form_starts_every_kind_and_ignores_the_parts_that_a_kind_hides(http, form_page):
    assert KINDS.keys() == EXAMPLES.keys()
    everything = FORM | {"score": "hours", "slices": "mark", "exclude": "p=yes", "folds": "3"}
    everything |= {"target": "passed", "estimator": "GaussianNB"}
    for kind in KINDS:
        assert started(http, form_page, everything | {"kind": kind})["kind"] == kind


def test_models_of_one_estimator_are_named_apart(http, form_page):
    form = FORM | {"estimator": ["Ridge", "", "Ridge"], "params": ["", "", "alpha=9"]}
    names = [model["name"] for model in started(http, form_page, form)["models"]]
    assert names == ["Ridge", "Ridge(alpha=9)"]


def test_a_probability_column_may_have_an_equals_sign(http, form_page):
    assert started(http, form_page, LOGGED)["models"][0]["probabilities"] == {"yes": "p=yes"}


@pytest.mark.parametrize(
    ("fields", "beside", "message"),
    [
        ({"target": "marks"}, "target", "Did you mean 'mark'?"),
        ({"margin": "0.1"}, "margin", "Choose the main metric too"),
        ({"margin": "a lot", "metric": "mae"}, "margin", "must be a number"),
        ({"folds": "1"}, "folds", "greater than or equal to 2"),
        ({"estimator": ""}, "name", "at least one model"),
        ({"params": "alpha=("}, "name", "Cannot read the parameters"),
        ({"params": "alpha=" + "-" * 1500 + "[" * 190 + "]" * 190}, "name", "Cannot read"),
        ({"more": "{"}, "more", "not JSON"),
        ({"more": '{"sead": 1}'}, "more", "Did you mean 'seed'?"),
        (LOGGED | {"probabilities": "yes=hours, yes=mark"}, "logged_name", "twice"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_follows_its_field(http, form_page, fields, beside, message):
    reply = http.post(form_page, data=FORM | fields)
    assert reply.status_code == 422
    before, after = reply.text.split('<p class="error"')
    assert re.findall(r' name="(\w+)"', before)[-1] == beside
    assert message in html.unescape(after.partition("</p>")[0])


def test_asking_more_keeps_models_that_the_rows_cannot_hold(http, form_page):
    steps = [{"estimator": "PolynomialFeatures"}]
    request = FITTING | {"target": "mark", "models": [{"steps": steps, "estimator": "Ridge"}]}
    job = submit(http, request, dataset=form_page.split("/")[2], features=["hours"])
    text = http.get(form_page, params={"like": job["id"]}).text
    more = html.unescape(re.search(r"<textarea.*?>(.*)</textarea>", text)[1])
    excluded = re.findall(r'name="exclude" value="([^"]*)" checked', text)
    again = started(http, form_page, FORM | {"estimator": "", "more": more, "exclude": excluded})
    assert (again["models"], again["features"]) == (job["request"]["models"], ["hours"])


def test_asking_more_makes_no_feature_of_a_time_column_that_was_none(http, form_page):
    first = http.post(form_page, data=FORM | {"time": "hours", "exclude": ["hours", "passed"]})
    text = http.get(form_page, params={"like": first.headers["location"].split("/")[-1]}).text
    assert re.findall(r'name="exclude" value="([^"]*)" checked', text) == ["hours", "passed"]


def test_numbered_columns_are_shown_with_a_value(http, form_page):
    dataset = upload(http, b"25,<b>Male,7\n38,Female,9\n44,Male,2\n", name="bare.csv")
    text = http.get(f"/datasets/{dataset}/new-job").text
    assert 'value="column2">column2 (&lt;b&gt;Male)<' in text
    assert 'value="mark">mark<' in http.get(form_page).text


def test_a_wide_table_lists_its_columns_once(http):
    wide = pd.DataFrame({f"gene{index}": [index, 1, 2] for index in range(400)})
    text = http.get(f"/datasets/{upload(http, wide.to_parquet(), name='w.parquet')}/new-job").text
    assert text.count("gene399") == 1


def test_jobs_are_filtered_and_paged(idle):
    made = [submit(idle.http, metadata={"odd": index % 2})["id"] for index in range(6)]
    idle.http.post(f"/v1/jobs/{made[2]}/cancel")
    first = idle.http.get("/jobs?tag=odd=1&limit=2&kind=&since=")
    older = html.unescape(re.search(r'href="([^"]*)">Older', first.text)[1])
    second = idle.http.get("/jobs" + older)
    assert (jobs_on(first), jobs_on(second)) == ([made[5], made[3]], [made[1]])
    assert "Older" not in second.text
    assert jobs_on(idle.http.get("/jobs?status=canceled")) == [made[2]]
    assert idle.http.get("/jobs?status=done").status_code == 422


def test_a_report_outlives_its_dataset(http):
    dataset = upload(http)
    job = run(http, FITTING, dataset=dataset)["id"]
    assert http.post(f"/datasets/{dataset}/delete").status_code == 303
    assert "a deleted dataset" in http.get(f"/jobs/{job}").text
    assert "Did you mean" in http.get(f"/jobs/{job}?metric=rmes").text


def test_an_untagged_job_is_not_followed_into_other_tables(http):
    jobs = [run(http, FITTING, dataset=upload(http))["id"] for _ in range(2)]
    link = re.search(r'href="([^"]*)">Follow over time', http.get(f"/jobs/{jobs[0]}").text)[1]
    assert jobs_on(http.get(html.unescape(link))) == jobs[:1]


def test_a_failed_job_shows_why(http):
    negative = {"x": [-each for each in HOURS], "y": PASSED}
    job = submit(http, FITTING, WAIT, data=negative, models=[{"estimator": "MultinomialNB"}])
    assert job["status"] == "failed"
    text = re.sub("</?code>", "`", http.get(f"/jobs/{job['id']}").text)
    assert job["error"]["detail"] in html.unescape(text)


def test_times_at_both_ends_of_the_calendar_are_charted(http):
    for as_of in ("0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z"):
        run(http, SCORING, as_of=as_of)
        assert "<figure" in http.get("/estimates").text
    assert "<figure" in http.get("/estimates?since=9000-01-01").text


def test_the_reference_has_every_operation_and_no_broken_link(site):
    with site.client(None) as anonymous:
        text, api = anonymous.get("/docs").text, anonymous.get("/openapi.json").json()
    anchors = set(re.findall(r' id="([\w-]+)"', text))
    assert {op["operationId"] for path in api["paths"].values() for op in path.values()} < anchors
    assert set(api["components"]["schemas"]) < set(re.findall(r'href="#([\w-]+)"', text)) <= anchors


def test_a_gateway_loads_matplotlib_only_to_draw_and_pyplot_never():
    script = (
        "import sys, foldwise_service.app; assert 'matplotlib' not in sys.modules\n"
        "import foldwise_service.dashboard.charts.drawing\n"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_manuals_download(http, site, key, tmp_path):
    job = run(http)["id"]
    environment = {"FOLDWISE_URL": site.url, "FOLDWISE_API_KEY": key, "JOB": job}
    run_page("docs/dashboard.md", tmp_path, environment)
    assert job in (tmp_path / "report.html").read_text(encoding="utf-8")
