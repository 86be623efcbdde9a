"""`discover`: the managed clusters that nothing records."""

from itertools import product
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from recorder.cli import formats, options, terminal
from recorder.configchecks import place_mistakes
from schemas.clouds.subjects import Provider
from schemas.errors import CprecError

Several = list[str] | None
_KEYS = ("name", "provider", "cluster", "entry")


def discover(
    context: typer.Context,
    aws_region: Annotated[Several, typer.Option(metavar="REGION", help="List the EKS clusters here.")] = None,
    aws_profile: Annotated[Several, typer.Option(metavar="NAME", help="In each region, use this profile.")] = None,
    aws_role_arn: Annotated[Several, typer.Option(metavar="ARN", help="In each region, assume this role.")] = None,
    gcp_project: Annotated[Several, typer.Option(metavar="ID", help="List the GKE clusters here.")] = None,
    azure_subscription: Annotated[Several, typer.Option(metavar="ID", help="List the AKS clusters here.")] = None,
    endpoint: Annotated[str | None, typer.Option(metavar="URL", help="In place of the provider's own.")] = None,
    token_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A bearer token for Google Cloud or for Azure.")
    ] = None,
    timeout: Annotated[str, typer.Option(metavar="SPAN", help="For each region, project or subscription.")] = "30s",
    form: options.ListFormat = "table",
) -> None:
    """List the managed clusters that the config lacks.

    It prints them as entries for the config. Exits with 3 if a place could not be listed.

    Examples:
        cprec discover --aws-region eu-west-1 --gcp-project acme
    """
    from collectors.clouds.discovery import Scope
    from recorder.discovery import unrecorded
    from recorder.fixes.snippets import snippet

    _check("--aws-region", "region", aws_region)
    _check("--aws-role-arn", "role_arn", aws_role_arn)
    _check("--gcp-project", "project", gcp_project)
    _check("--azure-subscription", "subscription", azure_subscription)
    _check("--endpoint", "endpoint", None if endpoint is None else [endpoint])
    if (aws_profile or aws_role_arn) and not aws_region:
        raise CprecError("--aws-profile and --aws-role-arn say whom to ask as, but not where. Add --aws-region.")
    if not (aws_region or gcp_project or azure_subscription):
        raise CprecError("there is nowhere to look. Give --aws-region, --gcp-project or --azure-subscription.")
    if token_file and bool(gcp_project) == bool(azure_subscription):  # one provider must not get the other's token
        raise CprecError("--token-file is for one provider. Give it either --gcp-project or --azure-subscription.")
    seconds = options.timeout_seconds(timeout)

    token = str(token_file.absolute()) if token_file else None  # in a config, it would be relative to that
    scopes: list[tuple[Provider, Scope]] = [
        ("eks", Scope(name=region, profile=profile or None, role_arn=role or None, endpoint=endpoint))
        for profile, role, region in product(aws_profile or [""], aws_role_arn or [""], aws_region or ())
    ]
    scopes += [("gke", Scope(name=name, token_file=token, endpoint=endpoint)) for name in gcp_project or ()]
    scopes += [("aks", Scope(name=name, token_file=token, endpoint=endpoint)) for name in azure_subscription or ()]
    setup = options.setup_of(context)
    with terminal.progress("Listing clusters"):
        found = unrecorded(list(dict.fromkeys(scopes)), setup.config.clusters, setup.base, seconds)

    entries = {name: {"name": name, place.provider: msgspec.to_builtins(place)} for name, place in found.places.items()}
    if form != "table":
        rows = [(name, place.provider, place.name, entries[name]) for name, place in found.places.items()]
        formats.print_rows(form, _KEYS, [dict(zip(_KEYS, row, strict=True)) for row in rows])
    elif entries:
        print(*snippet({"clusters": [*entries.values()]}).splitlines(), sep="\n  ")
    for gap in found.gaps:
        terminal.warn(gap)
    more = " The list is incomplete." if found.gaps else ""
    terminal.tell(f"Clusters found: {len(entries)} not in the config, {found.recorded} in it.{more}")
    if found.gaps:
        raise typer.Exit(options.EXIT_INCOMPLETE)


def _check(flag: str, key: str, values: Several) -> None:
    for value in values or ():
        for _, problem in place_mistakes({key: value}):
            raise CprecError(problem.replace(f"`{key}`", flag))
