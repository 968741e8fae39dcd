"""An S3 store that is slow, busy, down or refusing, and the credentials that it is sent."""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from servers import Reply, point_s3_at, refusing_server, scripted_server
from support import counts, refusal, review_file

from cmx_report.data.sources.aws_profiles import aws_profile
from cmx_report.data.sources.deadline import retries_within
from cmx_report.data.sources.object_stores import _s3_options

SECRET, TOKEN = "s3cr3t/word", "session-t0ken"
KEYS = {"AWS_ACCESS_KEY_ID": "given", "AWS_SECRET_ACCESS_KEY": SECRET}
ROWS, WANTED = Reply(body=b"y,s\n1,0.9\n0,0.1\n"), (1, 0, 0, 1)


def failure(status, code, message="It did not work."):
    fields = f"<Code>{code}</Code><Message>{message}</Message><Token-0>echoed-signature</Token-0>"
    return Reply(status, f'<?xml version="1.0" encoding="UTF-8"?>\n<Error>{fields}</Error>'.encode())


def read(location="s3://reviews/p.csv", **config):
    return counts(review_file(None, location, **config))


@pytest.fixture
def store(monkeypatch):
    """Starts a store that gives these replies in turn, and then repeats the last. Returns the requests that it gets."""
    with ExitStack() as running:

        def start(*replies):
            requests = []

            def answer(request):
                requests.append(request)
                return replies[min(len(requests), len(replies)) - 1]

            point_s3_at(monkeypatch, running.enter_context(scripted_server(answer)), SECRET)
            return requests

        yield start


def test_a_slow_store_is_given_as_long_as_timeout_says(store):
    store(Reply(body=ROWS.body, delay=600))
    assert "no answer in 0.2 seconds; `timeout`" in refusal(read, timeout=0.2)
    store(Reply(body=ROWS.body, delay=0.4))
    assert read(timeout=30) == WANTED


def test_a_busy_store_is_asked_again(store):
    store(failure(429, "TooManyRequests"), failure(503, "SlowDown"), failure(500, "InternalError"), ROWS)
    assert read(timeout=10) == WANTED


def test_a_store_that_stays_busy_says_why(store):
    requests = store(failure(503, "SlowDown"))
    assert "SlowDown" in refusal(read, timeout=3) and len(requests) > 2


@pytest.mark.parametrize("location", ["s3://reviews/p.csv", "s3://reviews/scored/", f"s3://reviews/{'long/' * 90}p"])
@pytest.mark.parametrize("status", [400, 403])
def test_the_reason_is_kept_and_no_secret(store, monkeypatch, location, status):
    requests = store(failure(status, "ExpiredToken", f"{TOKEN} of {SECRET} has expired."))
    monkeypatch.setenv("AWS_SESSION_TOKEN", TOKEN)
    message = refusal(read, location)
    assert "ExpiredToken: *** of *** has expired" in message and "echoed" not in message and len(requests) == 1


def test_a_store_that_refuses_connections(monkeypatch):
    with refusing_server() as address:
        point_s3_at(monkeypatch, address, SECRET)
        assert "refused" in refusal(read, timeout=1)


def test_the_pauses_between_retries_fit_the_timeout():
    assert [retries_within(timeout) for timeout in (0.1, 1, 2, 6, 14, 300, 86_400)] == [1, 1, 2, 3, 4, 4, 4]


def test_a_busy_store_does_not_hide_a_tables_log(store):
    entry = "<Key>lake/day=1/p.csv</Key><Size>9</Size><LastModified>2025-01-01T00:00:00Z</LastModified>"
    listing = Reply(body=f"<ListBucketResult><Contents>{entry}</Contents></ListBucketResult>".encode())
    store(listing, failure(503, "SlowDown"))
    assert "reviews/lake/day=1/ cannot be read" in refusal(read, "s3://reviews/lake/day=1/", timeout=0.3)
    store(listing, failure(403, "AccessDenied"), failure(403, "AccessDenied"), ROWS)
    assert read("s3://reviews/lake/day=1/") == WANTED


def test_aws_allow_http_is_respected(store, monkeypatch):
    requests = store(ROWS)
    monkeypatch.setenv("AWS_ALLOW_HTTP", "false")
    assert "AWS_ALLOW_HTTP" in refusal(read) and not requests
    monkeypatch.setenv("AWS_ALLOW_HTTP", "true")
    assert read() == WANTED


def use_profiles(monkeypatch, name):
    for variable in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_DEFAULT_REGION"):
        monkeypatch.delenv(variable)
    keys = "[{0}]\naws_access_key_id = key-of-{0}\naws_secret_access_key = {1}\naws_session_token = {2}\n"
    Path("aws-credentials").write_text("".join(keys.format(each, SECRET, TOKEN) for each in ("default", "audit")))
    Path("aws-config").write_text(
        "[profile audit]\nregion = eu-west-2\n[profile bare]\n"
        "[profile sso]\nsso_start_url = http://127.0.0.1/start\nsso_region = us-east-1\n"
        "sso_account_id = 1\nsso_role_name = reader\n"
    )
    monkeypatch.setenv("HOME", str(Path.cwd()))
    monkeypatch.setenv("BOTO_CONFIG", "absent")
    if name:
        monkeypatch.setenv("AWS_PROFILE", name)


@pytest.mark.parametrize(
    ("name", "variables", "key", "region"),
    [
        ("audit", {}, "key-of-audit", "eu-west-2"),
        ("audit", {"AWS_REGION": "eu-north-1"}, "key-of-audit", "eu-north-1"),
        (None, {}, "key-of-default", "us-east-1"),
        ("audit", KEYS, "given", "eu-west-2"),
        ("audit", KEYS | {"AWS_REGION": "eu-north-1"}, "given", "eu-north-1"),
        ("audit", KEYS | {"AWS_DEFAULT_REGION": "eu-north-1"}, "given", "eu-north-1"),
        ("typo", KEYS, "given", "us-east-1"),
    ],
)
def test_a_profile_signs_the_requests(store, monkeypatch, name, variables, key, region):
    requests = store(ROWS)
    use_profiles(monkeypatch, name)
    for variable, value in variables.items():
        monkeypatch.setenv(variable, value)
    assert read() == WANTED
    assert all(f"Credential={key}/" in each.headers["Authorization"] for each in requests)
    assert f"/{region}/s3/" in requests[0].headers["Authorization"]


SERVICES = "services = own\n[services own]\n"


@pytest.mark.parametrize("variables", [{}, KEYS, {"AWS_SKIP_SIGNATURE": "true"}], ids=["profile", "keys", "unsigned"])
@pytest.mark.parametrize(
    "settings",
    [
        "endpoint_url = {right}",
        "endpoint_url = {wrong}\n" + SERVICES + "s3 =\n  endpoint_url = {right}",
        "endpoint_url = {right}\n" + SERVICES + "sts =\n  endpoint_url = {wrong}",
    ],
)
def test_a_profile_may_name_the_endpoint(store, monkeypatch, settings, variables):
    requests = store(ROWS)
    use_profiles(monkeypatch, "audit")
    for variable, value in variables.items():
        monkeypatch.setenv(variable, value)
    endpoint = os.environ["AWS_ENDPOINT_URL"]
    Path("aws-config").write_text("[profile audit]\n" + settings.format(right=endpoint, wrong=f"{endpoint}/wrong"))
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    # Checked first, so that a fault here sends no request to Amazon.
    assert _s3_options(aws_profile())["endpoint"] == endpoint
    assert read() == WANTED and requests


@pytest.mark.parametrize("variable", ["AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"])
def test_the_environments_endpoint_wins(store, monkeypatch, variable):
    requests = store(ROWS)
    endpoint = os.environ["AWS_ENDPOINT_URL"]
    Path("aws-config").write_text(f"[default]\n{SERVICES}s3 =\n  endpoint_url = {endpoint}/wrong\n")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"{endpoint}/wrong")
    monkeypatch.setenv(variable, endpoint)
    assert read() == WANTED and {request.path for request in requests} == {"/reviews/p.csv"}


@pytest.mark.parametrize("settings", ["services = own", SERVICES + "s3 = http://127.0.0.1"])
def test_a_faulty_services_section_is_named(store, monkeypatch, settings):
    store(ROWS)
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    Path("aws-config").write_text(f"[default]\n{settings}\n")
    assert "[services own]" in refusal(aws_profile)


def test_a_listing_that_fails_the_second_time_says_why(store):
    entry = "<Key>lake//p.csv</Key><Size>9</Size><LastModified>2025-01-01T00:00:00Z</LastModified>"
    listing = Reply(body=f"<ListBucketResult><Contents>{entry}</Contents></ListBucketResult>".encode())
    store(listing, failure(400, "ExpiredToken", f"{SECRET} has expired."))
    message = refusal(read, "s3://reviews/lake/")
    assert "ExpiredToken" in message and SECRET not in message


def test_a_profiles_secrets_stay_out_of_errors(store, monkeypatch):
    store(failure(400, "ExpiredToken", f"{TOKEN} of {SECRET} has expired."))
    use_profiles(monkeypatch, "audit")
    assert "ExpiredToken: *** of *** has expired" in refusal(read)


@pytest.mark.parametrize(
    ("name", "words"), [("typo", "not be found"), ("bare", "no credentials"), ("sso", "SSO Token")]
)
def test_a_profile_that_cannot_be_used_is_named(store, monkeypatch, name, words):
    requests = store(ROWS)
    use_profiles(monkeypatch, name)
    message = refusal(read)
    assert f"profile '{name}'" in message and words in message and not requests
