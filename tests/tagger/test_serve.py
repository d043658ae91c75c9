"""`serve` with Annif's own client and with others. They reach only the test's loopback server."""

import re
import socket
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests
import uvicorn
from annif_client import AnnifClient
from fastapi import FastAPI
from fastapi.testclient import TestClient

from eurlex_data.readers.vocabulary import Concept
from eurlex_study import Tagger, load_model, save_model
from eurlex_tagger.server import Subjects, annif, connections, make_app

FISH, OIL = "http://example.org/fish", "http://example.org/oil"
VOCABULARY = {
    FISH: Concept({"en": "fish", "fr": "<b>poisson</b>"}, notation="03"),
    OIL: Concept({"en": "olive oil"}),
}
TEXTS = ["Quotas for cod secret", "Imports of olives", "Cod at sea", "Aid for olives"]
IDS = ["caf\udce9.txt", "b", "c", "d"]  # Python reads a file's name in Latin-1 as the first.
FRENCH = "Règlement fixant les possibilités de pêche du cod dans la mer Baltique"
SUGGEST, BATCH = "v1/projects/sea/suggest", "v1/projects/sea/suggest-batch"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
CATALOGUE = "https://catalogue.example.org"
HEAD = f"POST /{SUGGEST} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n".encode()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("serve") / "sea.model"
    texts, labels = [*TEXTS, "Pêche"], [["fish"], ["olive oil"]] * 2 + [["fish"]]
    tagger = Tagger("english").fit(texts, labels, ids=[*IDS, "e"], vocabulary=VOCABULARY)
    save_model(tagger, path)
    return path


@pytest.fixture(scope="module")
def address(model, serving):
    options = ["--explain", "--public-host", "Tagger.example.org:8443", "--public-host", "bücher"]
    options += ["--allow-origin", "https://Catalogue.example.org:443/records/"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(model.parent))
        patch.setenv("USERPROFILE", str(model.parent))
        with serving("~/sea.model", *options) as address:
            patch.undo()
            yield address


@pytest.fixture(scope="module")
def plain(model):
    """The application as it is without options."""
    app = make_app(Subjects(load_model(model), explain=False), model, ["localhost"], [])
    return TestClient(app, "http://localhost")


def connect(address):
    return socket.create_connection(("127.0.0.1", urlsplit(address).port), timeout=60)


def test_annifs_client_works_unchanged(address, model):
    client = AnnifClient(address + "v1/")
    assert "Annif" in client.api_info["title"]
    assert client.projects == [project := client.get_project("sea")]
    assert (project["language"], project["vocab"]["languages"]) == ("en", ["en", "fr"])
    first, second = client.suggest("sea", "cod")
    assert (first["uri"], first["label"], first["notation"]) == (FISH, "fish", "03")
    assert [first["score"], second["score"]] == [
        each.score for each in load_model(model).suggest(["cod"])[0]
    ]
    assert client.suggest("sea", "cod", threshold=first["score"]) == [first]
    assert client.suggest("sea", "cod", limit=0) == client.suggest("sea", "") == []
    documents = [{"document_id": "a", "text": "olives", "metadata": {}}, {"text": "cod"}]
    answers = client.suggest_batch("sea", documents, limit=1)
    found = [(each["document_id"], *(r["uri"] for r in each["results"])) for each in answers]
    assert found == [("a", OIL), (None, FISH)]
    with pytest.raises(ValueError, match="Project 'land' not found"):
        client.suggest("land", "cod")
    with pytest.raises(requests.HTTPError, match="403"):
        client.learn("sea", [])


@pytest.mark.parametrize(
    ("path", "request_", "cause"),
    [
        ("suggest", {"data": {"limit": 1}}, "text"),
        ("suggest", {"data": {"text": "cod", "limit": -1}}, "limit"),
        ("suggest", {"data": {"text": "cod", "threshold": "nan"}}, "threshold"),
        ("suggest", {"data": {"text": "cod", "language": "de"}}, "'en', 'fr'"),
        ("suggest", {"data": b"text=p\xeache", "headers": FORM}, "not in UTF-8"),
        ("suggest", {"data": b"text=p%EAche", "headers": FORM}, "not in UTF-8"),
        ("suggest", {"data": b"text=%ED%A0%BD", "headers": FORM}, "not in UTF-8"),
        ("suggest-batch", {"json": {"documents": "\ud83d"}}, "documents"),
        ("suggest-batch", {"json": {"documents": [{"text": "cod"}] * 33}}, "at most 32"),
        ("suggest-batch", {"json": {"documents": [{"text": 5}]}}, "text"),
    ],
)
def test_a_bad_request_is_named(address, path, request_, cause):
    response = requests.post(f"{address}v1/projects/sea/{path}", **request_)
    assert response.status_code == response.json()["status"] == 400
    assert cause in response.json()["detail"]


def test_the_vocabulary_is_listed(plain):
    vocab = {"vocab_id": "sea", "languages": ["en", "fr"], "size": 2, "loaded": True}
    assert plain.get("v1/vocabs").json() == {"vocabs": [vocab]}


def test_the_language_is_detected_among_the_candidates(address):
    def scores(text, *candidates):
        results = AnnifClient(address + "v1/").detect_language(text, candidates)["results"]
        return {each["language"]: each["score"] for each in results}

    found = scores(FRENCH, "en", "fr")
    assert found.keys() == {"en", "fr", None} and sum(found.values()) == pytest.approx(1)
    assert next(iter(found)) == "fr" and found["fr"] > 0.9
    assert scores(FRENCH, "en", "fi")[None] > 0.9
    assert next(iter(scores("Fish stocks", "en", "fr"))) == "en"
    assert next(iter(scores("", "en", "fr"))) is None
    assert next(iter(scores(FRENCH + "\ud83d", "fra"))) == "fra"
    for candidates in ([], ["xx"], ["sux"], ["\ud83d"], ["en", "fr", "de", "fi", "sv", "es"]):
        with pytest.raises(requests.HTTPError, match="400"):
            scores(FRENCH, *candidates)


def test_a_form_gives_one_answer_however_it_is_encoded(plain):
    escaped = plain.post(SUGGEST, data={"text": "Pêche"}).json()
    assert escaped["results"][0]["uri"] == FISH
    assert plain.post(SUGGEST, content="text=Pêche".encode(), headers=FORM).json() == escaped
    assert plain.post(SUGGEST, files={"text": (None, "Pêche".encode())}).json() == escaped


@pytest.mark.parametrize("half", ["\ud83d", "\ude00"])
def test_half_a_surrogate_pair_is_answered_wherever_it_stands(address, half):
    documents = [{"text": f"cod {half}", "document_id": half, "metadata": {half: half}, half: 1}]
    documents += [{"text": "cod"}, {"text": f"{FRENCH}{half} a{half}b"}, {"text": half}]
    cut, whole, foreign, alone = requests.post(
        address + BATCH, json={"documents": documents}
    ).json()
    assert (cut["document_id"], cut["results"]) == (half, whole["results"])
    assert "French" in foreign["warning"] and alone["results"] == []


def test_a_long_text_is_answered_and_a_request_past_the_limit_is_refused(plain):
    assert (
        plain.post(SUGGEST, data={"text": "cod " * 1_000_000}).json()["results"][0]["uri"] == FISH
    )
    too_long = b"text=" + b"a" * annif.MAX_REQUEST_BYTES
    for path in (SUGGEST, BATCH, "v1/detect-language"):
        for content in (too_long, iter([too_long])):  # with its length declared, and in chunks
            assert plain.post(path, content=content, headers=FORM).status_code == 413


def test_training_documents_show_only_with_explain_and_by_their_ids(address, plain):
    form = {"text": "cod quotas", "explain": "true"}
    fields = plain.post(SUGGEST, data=form).json()["results"][0]
    assert fields.keys() == {"uri", "label", "names", "notation", "score"}
    explained = requests.post(address + SUGGEST, data=form).json()["results"][0]
    assert IDS[0] in [precedent["id"] for precedent in explained["precedents"]]


@pytest.mark.parametrize(
    "host", ["example.org", "localhost.example.org", "127.0.0.1.example.org", ""]
)
def test_a_strange_host_is_refused_on_every_route(plain, host):
    routes = [route for route in plain.app.routes if hasattr(route, "methods")]
    assert {"/search", "/v1/vocabs"} <= {route.path for route in routes}
    for route in routes:
        path = route.path.format(project_id="sea")
        response = plain.request(min(route.methods), path, headers={"Host": host})
        assert response.status_code == 400 and "--public-host" in response.json()["detail"]


def test_addresses_and_public_hosts_are_answered(address):
    def status(host):
        return requests.post(address + SUGGEST, {"text": "cod"}, headers={"Host": host}).status_code

    known = ["LOCALHOST:1", "[::1]:5000", "192.0.2.7", "tagger.example.org", "xn--bcher-kva:80"]
    assert [status(host) for host in [*known, "example.org"]] == [200] * len(known) + [400]


def test_only_an_allowed_origin_may_read_the_answers(address, plain):
    def reader(post, path, origin):
        response = post(path, data={"text": "cod"}, headers={"Origin": origin})
        return response.headers.get("Access-Control-Allow-Origin")

    assert reader(plain.post, SUGGEST, CATALOGUE) is None
    assert reader(requests.post, address + SUGGEST, "https://example.org") is None
    for path in (SUGGEST, "v1/projects/land/suggest"):  # errors too
        assert reader(requests.post, address + path, CATALOGUE) == CATALOGUE
    asking = {"Origin": CATALOGUE, "Access-Control-Request-Method": "POST"}
    asking["Access-Control-Request-Headers"] = "content-type"
    asking["Access-Control-Request-Private-Network"] = "true"
    assert requests.options(address + BATCH, headers=asking).status_code == 200
    assert plain.options(BATCH, headers=asking).status_code == 400


@pytest.mark.parametrize(
    "option",
    ["--allow-origin=example.org", "--allow-origin=*", "--public-host=*.a.org", "--public-host="],
)
def test_an_option_that_names_no_site_gets_one_line(command, model, option):
    status, _, err = command("serve", model, option)
    assert (status, err.count("\n"), f"{option.split('=')[0]} takes" in err) == (2, 1, True)


def test_a_client_that_stalls_in_a_post_does_not_keep_the_server_from_ending(model, serving):
    """`serving` sends SIGTERM, and checks that the server then ends without a traceback."""

    def drip(client):  # never silent for long enough to be cut off for that
        with client, suppress(OSError):
            while not ended.wait(1):
                client.sendall(b"a")

    ended = threading.Event()
    with serving(model) as address:
        with connect(address) as gone:
            gone.sendall(HEAD + b"\r\ntext=cod")
        stalled = connect(address)
        stalled.sendall(HEAD + b"Expect: 100-continue\r\n\r\n")
        assert stalled.recv(99).startswith(b"HTTP/1.1 100")
        threading.Thread(target=drip, args=(stalled,), daemon=True).start()
    ended.set()


@contextmanager
def serving_in_a_thread(app, listener):
    server = uvicorn.Server(uvicorn.Config(app, http=connections.Connection, log_config=None))
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()
    try:
        yield server
    finally:
        server.should_exit = True
        thread.join()


def test_a_silent_client_is_cut_off_but_not_one_that_waits_for_its_answer(model, monkeypatch):
    monkeypatch.setattr(connections, "SILENT_SECONDS", 0.5)
    app, others_cut = (
        make_app(Subjects(load_model(model), False), model, ["localhost"], []),
        threading.Event(),
    )
    app.get("/slow")(lambda: others_cut.wait(60))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        waiting, *silent = (connect(address) for _ in range(4))
        waiting.sendall(b"GET /slow HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
        for client, sent in zip(silent, [b"", HEAD, HEAD + b"\r\ntext=cod"], strict=True):
            client.sendall(sent)
        with serving_in_a_thread(app, listener):
            try:
                assert [client.recv(99) for client in silent] == [b""] * 3
                others_cut.set()
                assert waiting.recv(99).startswith(b"HTTP/1.1 200")
            finally:
                others_cut.set()
                for client in (waiting, *silent):
                    client.close()


def test_an_answer_is_sent_without_waiting_for_the_clients_acknowledgement():
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        serving_in_a_thread(FastAPI(), listener) as server,
        socket.create_connection(listener.getsockname(), timeout=60) as client,
    ):
        client.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert client.recv(99).startswith(b"HTTP/1.1")
        (connection,) = server.server_state.connections
        accepted = connection.transport.get_extra_info("socket")
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_a_port_that_is_taken_gets_one_line(command, model):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, err = command("serve", model, "--port", taken.getsockname()[1])
    assert (status, err.count("\n"), "cannot listen" in err) == (2, 1, True)


def test_the_manuals_correction_replaces_a_document_of_a_folder(command, tmp_path):
    manual = (Path(__file__).parents[2] / "book/manual/serve.md").read_text("utf-8")
    (tmp_path / "corrections.jsonl").write_text(re.search(r"```json\n(.*?)```", manual, re.S)[1])
    (tmp_path / "subjects.ttl").write_text(
        "@prefix skos: <http://www.w3.org/2004/02/skos/core#> .\n"
        '<http://example.org/fisheries> a skos:Concept ; skos:prefLabel "fisheries"@en .\n'
        f'<{OIL}> a skos:Concept ; skos:prefLabel "olive oil"@en .\n'
    )
    (indexed := tmp_path / "indexed").mkdir()
    for name, text in [("report-002", "Aid for olives"), ("report-003", "Quotas for cod")]:
        (indexed / f"{name}.txt").write_text(text)
        (indexed / f"{name}.key").write_text("olive oil")
    status, out, err = command(*re.search(r"eurlex-study (train .*)", manual)[1].split())
    assert status == 0 and "from 2 texts" in out, err
    best = load_model("subjects.model").suggest(["Quotas"])[0][0]
    assert best.uri == "http://example.org/fisheries"
