import gzip
import shutil
import socket
import subprocess
import sys
import threading

import pytest

from eurlex_study.corpora import CorpusUnavailable, download, is_available, load, registry
from eurlex_study.corpora.official import LABELS, MULAN, TOKENS
from eurlex_study.errors import InputError

CHECKSUMMED = MULAN["eurovoc"][0]
ERROR_PAGE = b"\n<!DOCTYPE html><html><body>Down for maintenance</body></html>"
each_kind = pytest.mark.parametrize("name", [TOKENS, LABELS, CHECKSUMMED])


@each_kind
@pytest.mark.parametrize("fault", ["redirect", "cut", "cut unannounced", "hang up", 503])
def test_a_passing_fault_is_overcome(server, name, fault):
    server.faults[name] = [fault]
    assert download.fetch(name).read_bytes() == (server.folder / name).read_bytes()
    assert server.cached_files() == [name]
    download.fetch(name)
    assert len(server.requests) == 2


@each_kind
@pytest.mark.parametrize(
    ("fault", "cause", "attempts"),
    [
        (404, "answered 404", 1),
        (ERROR_PAGE, "a web page instead", 1),
        (500, "answered 500", 3),
        ("cut", "connection was cut", 3),
        ("cut unannounced", "not a whole|bytes arrived", 3),
        (b"", "not a whole|bytes arrived", 3),
    ],
)
def test_a_lasting_fault_is_named_and_leaves_nothing(server, name, fault, cause, attempts):
    server.faults[name] = [fault] * 5
    with pytest.raises(CorpusUnavailable, match=cause):
        download.fetch(name)
    assert len(server.requests) == attempts
    assert server.cached_files() == []


def test_a_silent_server_times_out(server):
    server.patch.setattr(download, "READ_SECONDS", 0.05)
    server.faults[TOKENS] = ["silence"] * 3
    with pytest.raises(CorpusUnavailable, match="silent"):
        download.fetch(TOKENS)


def test_a_gz_file_sent_as_an_encoding_stays_packed(server):
    server.faults[TOKENS] = ["gzip encoding"]
    assert download.fetch(TOKENS).read_bytes() == (server.folder / TOKENS).read_bytes()


def test_other_content_is_refused(server):
    good = (server.folder / CHECKSUMMED).read_bytes()
    server.faults[CHECKSUMMED] = [good[::-1], good * 2]
    for cause in ("wrong checksum", "sent more than"):
        with pytest.raises(CorpusUnavailable, match=cause):
            download.fetch(CHECKSUMMED)
    server.patch.setattr(download, "MAX_BYTES", 10_000)
    server.faults[TOKENS] = [gzip.compress(bytes(20_000))]
    with pytest.raises(CorpusUnavailable, match="unpacks to more than 10,000"):
        download.fetch(TOKENS)
    assert server.cached_files() == []


def test_ctrl_c_leaves_nothing(server):
    def interrupt(*args):
        raise KeyboardInterrupt

    server.patch.setattr(download, "_check_download", interrupt)
    with pytest.raises(KeyboardInterrupt):
        download.fetch(TOKENS)
    assert server.cached_files() == []


def test_a_damaged_copy_is_fetched_again_or_named(server):
    path = download.fetch(CHECKSUMMED)
    good = path.read_bytes()
    path.write_bytes(good[:-1])
    assert download.fetch(CHECKSUMMED).read_bytes() == good
    path.write_bytes(good[:-1])
    server.patch.setenv("EURLEX_STUDY_OFFLINE", "1")
    with pytest.raises(CorpusUnavailable, match=r"wrong checksum.*EURLEX_STUDY_OFFLINE"):
        download.fetch(CHECKSUMMED)
    assert len(server.requests) == 2


@pytest.mark.parametrize("hangs", [False, True])
def test_without_a_network_nothing_is_retried(server, hangs):
    attempts, done = [], threading.Event()

    def no_network(*args):
        attempts.append(args)
        if hangs:
            done.wait()
        raise socket.gaierror

    server.patch.setattr(download, "CONNECT_SECONDS", 0.2)
    server.patch.setattr(socket, "create_connection", no_network)
    with pytest.raises(CorpusUnavailable, match=r"127\.0\.0\.1 cannot be reached"):
        load("eurlex")
    done.set()
    assert len(attempts) == 1


def test_the_failure_names_the_other_corpus_and_a_folder_that_works(server):
    server.faults[TOKENS] = [404]
    with pytest.raises(CorpusUnavailable, match="eurlex-mulan") as caught:
        load("eurlex")
    assert f"put it in {server.cache / 'eurlex'} " in str(caught.value)
    assert "\n" not in str(caught.value)
    assert not is_available("eurlex")
    shutil.copytree(server.folder / "eurlex", server.cache / "eurlex")
    assert is_available("eurlex")
    assert len(load("eurlex")) == 60
    assert len(server.requests) == 1


def test_the_data_folder_comes_first_and_is_not_written_to(server):
    before = sorted(server.folder.rglob("*"))
    server.patch.setenv("EURLEX_STUDY_DATA", str(server.folder))
    assert len(load("eurlex")) == 60
    assert server.requests == []
    assert sorted(server.folder.rglob("*")) == before


def test_a_cache_that_cannot_be_written_is_named(server):
    server.cache.write_text("a file, not a folder")
    with pytest.raises(CorpusUnavailable, match="cache"):
        download.fetch(TOKENS)


def test_processes_fill_the_cache_at_once(server):
    code = "from eurlex_study.corpora import load; print(load('eurlex').checksum())"
    runs = [subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) for _ in "abc"]
    outputs = [run.communicate()[0].decode().strip() for run in runs]
    assert outputs == [load("eurlex").checksum()] * 3
    assert len(server.cached_files()) == 3


def test_the_manifest_can_check_every_registered_file():
    manifest = download.manifest()
    for name in (name for entry in registry.REGISTRY.values() for name in entry.files):
        remote = manifest[name]
        assert remote.url.startswith("https://")
        assert remote.counts or (remote.size and len(remote.sha256) == 64)


def test_a_bad_manifest_is_named(tmp_path, monkeypatch):
    (tmp_path / "list.tsv").write_text("file,address\na,b\n")
    monkeypatch.setenv("EURLEX_STUDY_MANIFEST", str(tmp_path / "list.tsv"))
    with pytest.raises(InputError, match="EURLEX_STUDY_MANIFEST"):
        download.manifest()
