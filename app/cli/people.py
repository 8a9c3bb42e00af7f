from typing import Annotated, Literal

import typer

from app.cli.opening import open_backend, read_settings
from app.roles import Role

UserName = Annotated[str, typer.Option(help="The user, who is created if need be.")]
NewRole = Annotated[Role | None, typer.Option(help="Needed for a new user.")]

tokens = typer.Typer(no_args_is_help=True, help="Tokens for the API.")
links = typer.Typer(no_args_is_help=True, help="One-time links for signing in to the pages.")


@tokens.command("create")
def create_token(user: UserName, role: NewRole = None) -> None:
    """Print a new token, and nothing else."""
    print(_issue(user, role, "TOKEN"))


@links.command("create")
def create_link(
    user: UserName,
    role: NewRole = None,
    reset: Annotated[bool, typer.Option("--reset", help="First end their password, tokens and sign-ins.")] = False,
) -> None:
    """Print a link that signs the user in once, within a week."""
    secret = _issue(user, role, "LINK", reset=reset)
    print(f"{read_settings().public_url}/link/{secret}{'?then_password=true' if reset else ''}")


def _issue(user: str, role: Role | None, kind: Literal["TOKEN", "LINK"], *, reset: bool = False) -> str:
    from app.services.credentials import Kind, issue
    from app.services.people import clear_credentials, ensure_user

    with open_backend() as backend:
        user_id = ensure_user(backend, user, role).id
        if reset:
            with backend.database.write() as connection:
                clear_credentials(connection, None, user_id, backend.now())
        return issue(backend, user_id, Kind[kind])
