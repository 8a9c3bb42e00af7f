"""An OpenID Connect provider on loopback that signs in whomever a test names, and can be made to misbehave."""

import base64
import hashlib
import threading
import time
from contextlib import contextmanager

from flask import Flask, redirect, request
from joserfc import jwt
from joserfc.jwk import ECKey, KeySet
from pydantic import SecretStr
from werkzeug.serving import make_server

from app.settings import Provider

CLIENT, SECRET = "askwise", "the-clients-secret"


@contextmanager
def serving(application):
    """Yields Askwise's settings for it."""
    server = make_server("127.0.0.1", 0, application, threaded=True)
    thread = threading.Thread(target=server.serve_forever, args=[0.02])
    thread.start()
    try:
        yield Provider(f"http://127.0.0.1:{server.port}", CLIENT, SecretStr(SECRET))
    finally:
        server.shutdown()
        thread.join()


class Pliable(Flask):
    def __init__(self):
        super().__init__(__name__)
        self.key = self.published = ECKey.generate_key(auto_kid=True)
        self.claims, self.asked = {"sub": "1", "email": "New@example.org", "email_verified": True}, {}
        self.get("/.well-known/openid-configuration")(self.describe)
        self.get("/keys")(lambda: KeySet([self.published]).as_dict())
        self.get("/authorize")(self.authorize)
        self.post("/token")(self.token)

    def describe(self):
        paths = {"issuer": "", "authorization_endpoint": "/authorize", "token_endpoint": "/token", "jwks_uri": "/keys"}
        addresses = {name: f"http://{request.host}{path}" for name, path in paths.items()}
        return addresses | {"id_token_signing_alg_values_supported": ["ES256"]}

    def authorize(self):
        self.asked[code := str(time.time_ns())] = request.args
        return redirect(f"{request.args['redirect_uri']}?code={code}&state={request.args['state']}")

    def token(self):
        asked = self.asked.pop(request.form["code"], {})
        digest = base64.urlsafe_b64encode(hashlib.sha256(request.form["code_verifier"].encode()).digest())
        if asked.get("code_challenge") != digest.decode().rstrip("=") or request.authorization.password != SECRET:
            return {"error": "invalid_grant"}, 400
        now = int(time.time())
        usual = {"iss": f"http://{request.host}", "aud": CLIENT, "nonce": asked["nonce"], "iat": now, "exp": now + 60}
        signed = jwt.encode({"alg": "ES256", "kid": self.published.kid}, usual | self.claims, self.key)
        return {"access_token": "unused", "token_type": "Bearer", "id_token": signed}
