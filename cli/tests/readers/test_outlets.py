"""Traces, as OpenTelemetry's own decoder reads them, and the webhook."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from sandbox import BINARY, HOSTILE, eventually

TINY = "target.python='math:sqrt'\nsources={generate='randint(1, 9)',count=50}\nrelations.r.expect='fx < 3'"


class Receiver(BaseHTTPRequestHandler):
    """Keeps what it is sent, and answers with the server's `status`."""

    def do_POST(self):
        status, body = self.server.status, self.rfile.read(int(self.headers["Content-Length"]))
        (self.server.taken if status == 200 else self.server.refused).append((self.path, self.headers, body))
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.status, server.taken, server.refused = 200, [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def attributes(holder):
    return {pair.key: pair.value.string_value or pair.value.int_value for pair in holder.attributes}


def test_a_campaign_is_one_trace_with_a_span_for_each_task(sandbox, receiver):
    sandbox.write("campaign.toml", TINY)
    result = sandbox.run(1, OTEL_EXPORTER_OTLP_ENDPOINT=receiver.url, OTEL_EXPORTER_OTLP_HEADERS="x-key=k")
    assert {(path, headers["x-key"]) for path, headers, _ in receiver.taken} == {("/v1/traces", "k")}
    batches = [
        batch for *_, body in receiver.taken for batch in ExportTraceServiceRequest.FromString(body).resource_spans
    ]
    assert {attributes(batch.resource)["service.name"] for batch in batches} == {"morphgrid"}
    *tasks, root = [span for batch in batches for scope in batch.scope_spans for span in scope.spans]
    assert (root.name, root.parent_span_id, attributes(root)["morphgrid.campaign"]) == ("campaign", b"", result["id"])
    assert {task.name for task in tasks} == {"prepare", "shard", "shrink"}
    for task in tasks:
        assert (task.trace_id, task.parent_span_id) == (root.trace_id, root.span_id)
        assert (
            root.start_time_unix_nano <= task.start_time_unix_nano < task.end_time_unix_nano <= root.end_time_unix_nano
        )
    ranges = [attributes(task)["morphgrid.sources"].split("..") for task in tasks if task.name == "shard"]
    assert {index for first, end in ranges for index in range(int(first), int(end))} == set(range(50))


def test_the_webhook_hears_of_the_first_finding_and_the_end_in_plain_text(sandbox, receiver):
    sandbox.write("campaign.toml", TINY)
    result = sandbox.run(1, "--webhook", receiver.url, f"--set=name={json.dumps(HOSTILE)}")
    first, last = [json.loads(body) for *_, body in receiver.taken]
    assert (first["event"], first["finding"]) == (
        "first_finding",
        {"id": result["findings"][0]["id"], "relation": "r", "kind": "violation"},
    )
    assert (last["event"], last["exit_status"], last["digest"], last["campaign"]["name"]) == (
        "finish",
        1,
        result["digest"],
        HOSTILE,
    )
    assert "FAILED" in last["text"] and not any(text in last["text"] for text in ("<", "@all", "\x1b", "\n"))


def test_outlets_that_refuse_change_no_result_and_keep_their_urls_secret(sandbox, receiver):
    sandbox.write("campaign.toml", TINY)
    receiver.status = 404
    assert sandbox.run(1, "--webhook", f"{receiver.url}/s3cret", "--otlp-endpoint", receiver.url)["state"] == "finished"
    log = sandbox.processes[-1].log.read_text()
    assert "not told of `finish`: it answered 404" in log and "spans are dropped" in log and "s3cret" not in log


def test_a_notice_is_tried_again_even_by_the_next_coordinator(sandbox, receiver):
    sandbox.write("campaign.toml", TINY)
    receiver.status = 503
    sandbox.coordinator("--webhook", receiver.url)
    coordinator = sandbox.processes[-1]
    sandbox.start(BINARY, "worker", "--jobs=1")
    sandbox.morphgrid(1, "submit", ".", "--wait")
    eventually("it has tried twice", lambda: len(receiver.refused) >= 2)
    coordinator.kill()
    coordinator.wait()

    receiver.status = 200
    sandbox.coordinator("--webhook", receiver.url)
    eventually("both arrive", lambda: len(receiver.taken) == 2)
    notices = [json.loads(body) for *_, body in receiver.taken]
    assert [notice["event"] for notice in notices] == ["first_finding", "finish"]
    assert notices[0]["id"] == json.loads(receiver.refused[0][2])["id"]
    eventually("nothing more is owed", lambda: not list((sandbox.root / "data/coordinator/blobs/notices").iterdir()))
