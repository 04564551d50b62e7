import pytest

from tickertone.web import access
from tickertone.web.access import bind_address
from tickertone.web.server import listen
from tickertone_core.errors import UserError
from tickertone_core.settings import Settings


@pytest.mark.parametrize(
    "settings",
    [
        {"host": "0.0.0.0"},
        {"host": "::", "password": ""},
        {"host": "tone.example", "container_bind": True},
        {"allowed_hosts": ["tone.example"]},
    ],
)
def test_serving_beyond_this_machine_needs_a_password(settings):
    with pytest.raises(UserError, match="TICKERTONE_PASSWORD"):
        bind_address(Settings(**settings))


def test_only_a_container_may_listen_wider_than_its_host(tmp_path, monkeypatch):
    monkeypatch.setattr(access, "CONTAINER_MARKS", [tmp_path / "mark"])
    assert bind_address(Settings()) == "127.0.0.1"
    with pytest.raises(UserError, match="for containers"):
        bind_address(Settings(container_bind=True))
    (tmp_path / "mark").touch()
    assert bind_address(Settings(container_bind=True)) == "0.0.0.0"


def test_a_taken_port_is_named():
    with listen(Settings(port=0)) as taken, pytest.raises(UserError, match="--port"):
        listen(Settings(port=taken.getsockname()[1]))


def statuses(client, *hosts):
    return {client.get("/healthz", headers={"Host": host}).status_code for host in hosts}


def test_only_our_own_host_names_are_answered(file_store, client_for):
    local = client_for(file_store)
    assert statuses(local, "localhost:8000", "127.0.0.1", "[::1]:80", "LOCALHOST") == {200}
    assert statuses(local, "other.example", "localhost.example", "192.0.2.1", "") == {400}
    shared = client_for(file_store, host="0.0.0.0", password="pw", allowed_hosts=["tone.example"])
    assert statuses(shared, "192.0.2.1:8000", "tone.example") == {200}
    assert statuses(shared, "other.example") == {400}


def test_the_password_guards_everything_but_health(file_store, client_for):
    client = client_for(file_store, password="sé:cret")
    assert client.get("/healthz").status_code == 200
    for path in ("/", "/static/app.js", "/api/counts", "/metrics", "/docs", "/openapi.json"):
        assert client.get(path).status_code == 401
        assert client.get(path, auth=("me", "wrong")).status_code == 401
        assert client.get(path, headers={"Authorization": "Basic ?a"}).status_code == 401
        assert client.get(path, auth=("me", "sé:cret")).status_code == 200
