import base64
import json
import marshal
import os
import shutil
import ssl
import subprocess
import traceback
import zlib
from contextlib import nullcontext, suppress
from importlib import import_module

import pytest
from support.loopback import LoopbackIndex
from uv import find_uv_bin

from engine_pins.findings import CouldNotLook
from engine_pins.index import catalog, transport
from engine_pins.index.access import load_access
from engine_pins.index.client import UnknownPackage
from engine_pins.workspace.model import IndexSpec

USER, PASSWORD = "me@corp", "s3cret/é:@"
TOKEN = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()


@pytest.fixture(autouse=True)
def waits(monkeypatch, isolated):
    """The delays before retries, which are recorded and not slept."""
    delays = []
    monkeypatch.setattr(transport, "sleep", delays.append)
    monkeypatch.setenv("UV_HTTP_RETRIES", "2")
    return delays


def read(run):
    return run.open("app", "1.0").read("app/__init__.py")


def serve_page(index, body):
    """An index whose page for `app` has these bytes."""
    index._page = lambda name, request: (200, {}, body)


@pytest.mark.parametrize("path", ["/simple/", "/files/"])
@pytest.mark.parametrize("fault", [429, 500, 503, "cut"])
def test_a_passing_fault_is_retried_and_a_lasting_one_is_named(index, new_run, fault, path):
    index.add("app", "1.0")
    break_it = index.cut if fault == "cut" else lambda *where: index.fail(fault, *where)
    break_it(path, 5)
    with pytest.raises(CouldNotLook, match=f"{path}.*{fault}") as raised:
        read(new_run())
    assert not isinstance(raised.value, UnknownPackage)
    assert read(new_run()) == b""


def test_retries_back_off(index, new_run, waits):
    index.add("app", "1.0")
    index.cut(times=2)
    assert new_run().releases("app")
    assert [delay for delay in waits if delay] == [0.25, 0.5]


@pytest.mark.parametrize(
    ("status", "path"), [(401, "/simple/"), (403, "/simple/"), (404, "/files/")]
)
def test_a_refusal_is_not_retried(index, new_run, status, path):
    index.add("app", "1.0")
    index.fail(status, path)
    with pytest.raises(CouldNotLook, match=f"answered {status}"):
        read(new_run())
    assert [request.status for request in index.requests].count(status) == 1


def test_a_failing_extra_index_is_not_skipped(index, other, new_run):
    index.add("app", "1.0")
    other.fail(401)
    with pytest.raises(CouldNotLook, match="needs credentials"):
        new_run(indexes=[IndexSpec(other.url)]).releases("app")
    assert not index.requests


def test_a_stalled_index_times_out_and_is_then_given_up(index, new_run, monkeypatch):
    monkeypatch.setenv("UV_HTTP_TIMEOUT", "1")
    monkeypatch.setattr(transport, "MAX_UNANSWERED", 1)
    index.stall()
    run = new_run()
    with pytest.raises(CouldNotLook, match="no answer in 1 s"):
        run.releases("app")
    with pytest.raises(CouldNotLook, match="stopped answering"):
        run.releases("lib")
    assert len(index.requests) == 1


def test_a_remembered_page_does_not_hide_that_the_index_is_down(index, new_run):
    index.add("app", "1.0")
    assert new_run().release("app", "1.0")
    index.close()
    with pytest.raises(CouldNotLook, match="can't connect"):
        new_run().release("app", "1.0")


@pytest.mark.parametrize(
    "body",
    [
        b'{"files": [',
        b'<html><body><a href="app-0.9.zip">app-0.9.zip</a><a href="app-1.',
        b'{"files": [3]}',
        b'{"message": "log in"}',
        b'{"meta": {"api-version": "2.0"}, "files": []}',
        b'{"files": [{"filename": "app-1.0.zip", "url": "//[broken"}]}',
    ],
)
def test_a_reply_that_is_no_page(index, new_run, body):
    index.add("app", "1.0")
    serve_page(index, body)
    with pytest.raises(CouldNotLook, match="not a package's page"):
        new_run().releases("app")


def test_a_page_over_the_limit(index, new_run, monkeypatch):
    monkeypatch.setattr(catalog, "MAX_PAGE_BYTES", 100)
    index.add("app", "1.0")
    with pytest.raises(CouldNotLook, match="over the limit"):
        new_run().releases("app")


def test_a_remote_page_cannot_point_at_local_files(index, new_run, tmp_path):
    served = index.add("app", "1.0")
    (tmp_path / served.filename).write_bytes(served.data)
    serve_page(index, f'<a href="{(tmp_path / served.filename).as_uri()}">app</a>'.encode())
    with pytest.raises(UnknownPackage):
        read(new_run())


@pytest.fixture(params=["url", "named", "explicit", "routed", "netrc", "keyring", "uv auth"])
def logged_in(request, index, new_run, monkeypatch, project):
    """Makes runs that know the index's password, in each way that a user can give it."""
    index.auth, indexes = (USER, PASSWORD), []
    index.add("app", "1.0")
    if request.param == "url":
        monkeypatch.setenv("UV_DEFAULT_INDEX", index.url_with(USER, PASSWORD))
    elif request.param == "routed":
        indexes = [IndexSpec(index.url_with(USER, PASSWORD), ("app",))]
    elif request.param == "netrc":
        project.write({"netrc": f"default login {USER} password {PASSWORD}"})
        monkeypatch.setenv("NETRC", str(project.root / "netrc"))
    elif request.param == "uv auth":
        login = ["auth", "login", index.url, "--username", USER, "--password", PASSWORD]
        subprocess.run([find_uv_bin(), *login], check=True)
    elif request.param == "keyring":
        if os.name != "posix":
            pytest.skip("the stand-in for keyring is a shell script")
        project.write({"bin/keyring": f"#!/bin/sh\necho '{PASSWORD}'\n"})
        (project.root / "bin/keyring").chmod(0o755)
        monkeypatch.setenv("PATH", str(project.root / "bin"))
        monkeypatch.setenv("UV_KEYRING_PROVIDER", "subprocess")
        monkeypatch.setenv("UV_DEFAULT_INDEX", index.url_with(USER, ""))
    else:
        explicit = str(request.param == "explicit").lower()
        entry = f'name = "my-corp", url = "{index.url}", explicit = {explicit}'
        project.write({"uv.toml": f"index = [{{ {entry} }}]"})
        monkeypatch.setenv("UV_INDEX_MY_CORP_USERNAME", USER)
        monkeypatch.setenv("UV_INDEX_MY_CORP_PASSWORD", PASSWORD)
    return lambda: new_run(indexes=indexes)


def cache_text(paths):
    entries = [path.read_bytes() for path in paths]
    pages = [marshal.loads(path.read_bytes()[4:]) for path in paths if "pages" in path.parts]
    links = [zlib.decompress(packed) for page in pages for packed in page[1].values()]
    return repr([paths, entries, links])


def test_credentials_reach_the_index_and_nothing_else(index, other, logged_in, cached_files):
    index.redirect_files_to(other)
    run = logged_in()
    assert read(run) == b""
    assert other.requests
    assert not any("authorization" in request.headers for request in other.requests)
    index.fail(500)
    with pytest.raises(CouldNotLook) as raised:
        logged_in().releases("app")
    told = "".join(traceback.format_exception(raised.value))
    seen = told + repr(run.access) + run.open("app", "1.0").file.url + cache_text(cached_files())
    assert "s3cret" not in seen
    assert TOKEN not in seen


@pytest.mark.parametrize("link", ["http://me:s3cret@{host}/{path}", "/{path}?signature=s3cret"])
def test_secrets_in_links_are_used_but_not_kept(index, new_run, cached_files, link):
    name = index.add("app", "1.0").filename
    url = link.format(host=index.origin.removeprefix("http://"), path=f"files/{name}")
    serve_page(index, json.dumps({"files": [{"filename": name, "url": url}]}).encode())
    index.fail(404, "/files/", times=1)
    with pytest.raises(CouldNotLook) as raised:
        read(new_run())
    assert read(new_run()) == read(new_run(offline=True)) == b""
    assert ("authorization" in index.requests[-1].headers) == ("@" in link)
    assert "s3cret" not in str(raised.value) + cache_text(cached_files())


@pytest.mark.parametrize("userinfo", ["me:s3cret/x", "me:s3cret#x", "me:s3cret?x", "me:[s3cret"])
def test_a_password_that_breaks_its_url_is_not_shown(index, new_run, monkeypatch, userinfo):
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url.replace("://", f"://{userinfo}@"))
    with pytest.raises(CouldNotLook) as raised:
        new_run().releases("app")
    assert "s3cret" not in str(raised.value)


def test_a_proxy_is_used_unless_the_host_is_exempt(index, other, new_run, project, monkeypatch):
    index.add("app", "1.0")
    other.add("app", "2.0")
    project.write({"uv.toml": f'http-proxy = "{other.origin}"'})
    assert str(new_run().releases("app")[0].version) == "2.0"
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert str(new_run().releases("app")[0].version) == "1.0"


def test_a_user_name_in_the_url_finds_its_password_in_netrc(index, new_run, project, monkeypatch):
    index.auth = ("me", "s3cret")
    index.add("app", "1.0")
    project.write({"netrc": "machine 127.0.0.1 login me password s3cret"})
    monkeypatch.setenv("NETRC", str(project.root / "netrc"))
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url.replace("://", "://me@"))
    assert read(new_run()) == b""


def own_store(folder):
    return lambda context: nullcontext(context.load_verify_locations(folder / "cert.pem"))


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
@pytest.mark.parametrize(
    "trust", ["SSL_CERT_FILE", "UV_INSECURE_HOST", "UV_SYSTEM_CERTS=1", "UV_TLS_CA_STORE=system"]
)
def test_a_private_certificate_must_be_trusted(new_run, tmp_path, monkeypatch, trust):
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=index"
    outputs = "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(["openssl", *request.split(), *outputs.split()], cwd=tmp_path, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    with LoopbackIndex(tls=tls) as index:
        index.add("app", "1.0")
        monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
        with pytest.raises(CouldNotLook, match="certificate is not trusted"):
            read(new_run())
        value = tmp_path / "cert.pem" if trust == "SSL_CERT_FILE" else index.origin
        if "=" in trust:
            # A test may not add to the real store of the system.
            for name in ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"):
                monkeypatch.delenv(name, raising=False)
            store = own_store(tmp_path)
            monkeypatch.setattr(import_module("truststore._api"), "_configure_context", store)
            monkeypatch.setenv(*trust.split("="))
        else:
            monkeypatch.setenv(trust, str(value))
        assert read(new_run()) == b""


def test_a_login_of_netrc_goes_only_to_a_server_that_asks(
    index, other, new_run, project, monkeypatch
):
    project.write({"netrc": "default login me password s3cret"})
    monkeypatch.setenv("NETRC", str(project.root / "netrc"))
    index.add("app", "1.0")
    assert read(new_run()) == b""
    assert not [request for request in index.requests if "authorization" in request.headers]

    other.auth = ("me", "s3cret")
    other.add("app", "1.0")
    monkeypatch.delenv("UV_DEFAULT_INDEX")
    for policy, statuses in {"auto": [401, 200], "always": [304], "never": [401]}.items():
        table = f'url = "{other.url}", default = true, authenticate = "{policy}"'
        project.write({"uv.toml": f"index = [{{ {table} }}]"})
        other.requests.clear()
        with suppress(CouldNotLook):
            new_run().releases("app")
        assert [request.status for request in other.requests] == statuses


def test_the_certificate_stores_of_a_file_reach_uv_and_the_client(project, monkeypatch):
    project.write({"uv.toml": 'tls-ca-store = ["system", "bundled"]'})
    access = load_access(project.root)
    assert access.uses_system_certificates
    assert access.uv_environment()["UV_TLS_CA_STORE"] == "system,bundled"

    monkeypatch.setenv("UV_SYSTEM_CERTS", "1")
    monkeypatch.setenv("UV_TLS_CA_STORE", "bundled")
    assert not load_access(project.root).uses_system_certificates
