import re
import resource
import subprocess
from contextlib import contextmanager

from tests.support.api import Api, cost_of
from tests.support.programs import ASKWISE, Server


def test_a_server_that_is_killed_or_runs_out_of_disk_goes_on_where_it_was(tmp_path):
    server = Server(tmp_path)
    with server.client("manager", "manager") as http:
        api = Api(http)
        with server:
            steady = api.play_search(api.start_search(max_requests=12))
            session = api.start_search(max_requests=12)
            before, held = api.play_search(session, 6), api.next(session)
            with full_disk(server.process, 100_000):
                assert "full" in api.refused(503, f"/queries/{held['id']}/answer", values=cost_of(held["values"]))
                assert len(api.items(f"{session}/answers")) == 6
            before += api.play_search(session, 1)
            held = api.next(session)
        with server:
            assert api.next(session) == held
            assert [query["row"] for query in before + api.play_search(session)] == [query["row"] for query in steady]
            server.process.terminate()
            server.process.wait()
    assert not (tmp_path / "served.db-wal").exists()


@contextmanager
def full_disk(process, size):
    """The system refuses the process any write past that size of a file."""
    limits = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, limits[1]))
    yield
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, limits)


def test_a_command_that_cannot_be_done_says_why(tmp_path):
    server = Server(tmp_path)
    assert re.fullmatch(r"\w{64}", server.run("token", "create", "--user", "one", "--role", "specialist"))
    assert (tmp_path / "served.db").stat().st_mode & 0o077 == 0
    for arguments, url, cause in [
        (["--user", "one", "--role", "admin"], None, "already has the role specialist"),
        (["--user", "two"], None, "Give a role"),
        (["--user", "one"], f"sqlite:///{tmp_path}/no/folder.db", "ASKWISE_DATABASE_URL"),
    ]:
        environment = server.context["env"] | ({"ASKWISE_DATABASE_URL": url} if url else {})
        done = subprocess.run([ASKWISE, "token", "create", *arguments], env=environment, capture_output=True, text=True)
        assert (done.returncode, done.stdout) == (1, "")
        assert cause in done.stderr
        assert "Traceback" not in done.stderr
