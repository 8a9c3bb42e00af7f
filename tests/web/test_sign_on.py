import httpx
import pytest
from joserfc.jwk import ECKey

from tests.support.provider import Pliable, serving


@pytest.fixture
def outside():
    with httpx.Client(trust_env=False) as http:
        yield http


@pytest.fixture
def provider(backend, admin):
    admin.http.post("/people", data={"name": "newcomer", "role": "specialist", "email": "new@example.org"})
    with serving(pliable := Pliable()) as backend.provider:
        yield pliable


@pytest.fixture
def begin(outside):
    """The address that the provider sends the browser back to."""
    return lambda http, query="": outside.get(http.post(f"/sign-on{query}").headers["location"]).headers["location"]


@pytest.fixture
def sign_on(begin, stranger):
    def name_or_status():
        stranger.cookies.clear()
        if (reply := stranger.get(begin(stranger))).status_code != 303:
            assert stranger.get("/account").status_code == 303
            return reply.status_code
        return stranger.get("/account").text.partition("<h1>")[2].partition("<")[0]

    return name_or_status


def test_an_invited_address_lets_in_once_and_then_only_the_same_account_does(provider, sign_on, admin):
    assert sign_on() == "newcomer"
    provider.claims["sub"] = "whoever has the address now"
    assert sign_on() == 403
    provider.claims = {"sub": "1", "email": "changed@example.org"}
    assert sign_on() == "newcomer"
    admin.http.post("/people/2/revoke")
    provider.claims |= {"email": "new@example.org", "email_verified": True}
    assert sign_on() == 403


def test_nobody_else_gets_in(provider, sign_on, specialist, stranger, begin):
    specialist.http.post("/people/3", data={"email": "own@example.org"})
    sound = provider.claims
    for wrong, status in [
        ({"email": "uninvited@example.org"}, 403),
        ({"email": "own@example.org"}, 403),
        ({"email_verified": False}, 403),
        ({"aud": "another client"}, 401),
        ({"iss": "https://another.example.org"}, 401),
        ({"nonce": "of another sign-in"}, 401),
        ({"exp": 1000}, 401),
    ]:
        provider.claims = sound | wrong
        assert sign_on() == status, wrong
    provider.claims = sound
    of_another_browser = begin(specialist.http)
    begin(stranger)
    assert stranger.get(of_another_browser).status_code == 401
    provider.key = ECKey.generate_key()
    assert sign_on() == 401


def test_someone_who_is_signed_in_connects_an_account_with_no_address(provider, sign_on, begin, specialist, admin):
    provider.claims = {"sub": "2"}
    way_back = begin(specialist.http, "?connect=true")
    admin.http.cookies["askwise_sign_on"] = specialist.http.cookies["askwise_sign_on"]  # planted
    assert admin.http.get(way_back).status_code == 401
    assert specialist.http.get(way_back).headers["location"] == "/account?saved=sign-on"
    assert sign_on() == "specialist"
    admin.http.cookies.delete("askwise_sign_on")
    assert admin.http.get(begin(admin.http, "?connect=true")).status_code == 409
