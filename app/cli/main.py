"""Each command imports its heavy libraries only when it runs, so that the others start quickly."""

import typer

from app.cli import answering, client, people, predicting, rehearsing, serving, storage

cli = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    help="Asks specialists only the questions whose answers are worth their price.",
)
cli.command()(serving.serve)
cli.command()(serving.worker)
cli.command()(serving.demo)
for copy in storage.backup, storage.restore, storage.move:
    cli.command()(copy)
for command in client.upload, client.start, answering.answer, client.audit, client.show, client.export:
    cli.command(rich_help_panel="On the server at ASKWISE_PUBLIC_URL, with ASKWISE_TOKEN")(command)
cli.command()(predicting.predict)
cli.command()(rehearsing.rehearse)
cli.add_typer(people.tokens, name="token")
cli.add_typer(people.links, name="link")
