"""The routes. Their paths, parameters and JSON keys are public."""

import json
import traceback
from collections.abc import Callable
from typing import NamedTuple

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from recorder.clock import wall_clock
from recorder.setup import Setup
from recorder.store import database
from recorder.web.asking import Answer, Asked, ParameterError, checked
from recorder.web.links import link
from recorder.web.pages import diff, estate, finding, findings, history, search, state, timeline
from recorder.web.rendering import render
from schemas.errors import explained
from schemas.records import Json


class Page(NamedTuple):
    template: str
    answer: Callable[[Asked], Answer]
    parameters: str


PAGES = {
    "/": Page("estate", estate.answer, ""),
    "/findings": Page("findings", findings.answer, "cluster at all page"),
    "/finding": Page("finding", finding.answer, "cluster id episode"),
    "/timeline": Page("timeline", timeline.answer, "cluster from to subject severity actor view all page"),
    "/state": Page("state", state.answer, "cluster at subject view all page"),
    "/diff": Page("diff", diff.answer, "cluster from to subject view all page"),
    "/history": Page("history", history.answer, "cluster subject setting from to view page"),
    "/search": Page("search", search.answer, "q cluster"),
}


def application(setup: Setup, debug: bool) -> Starlette:
    def respond(request: Request) -> Response:
        if request.scope["path"] not in PAGES:
            return _failure(request, 404, f"There is no such page. There are {', '.join(PAGES)}.")
        try:
            return _answered(setup, request.scope["path"], request)
        except ParameterError as error:
            return _failure(request, 400, str(error), error.name)
        except Exception as error:
            if debug:
                traceback.print_exc()
            return _failure(request, 500, f"The record could not be read: {explained(error)}")

    return Starlette(routes=[Route("/{path:path}", respond)])


def _answered(setup: Setup, path: str, request: Request) -> Response:
    page, now = PAGES[path], wall_clock()
    given = checked(request.query_params.multi_items(), (*page.parameters.split(), "format"))
    form = given.pop("format", "html")
    with database.readable(setup.database) as db:  # for each request, so that it sees what was recorded since
        answer = page.answer(Asked(db, setup, now, given))
    pinned = {**given, **answer.pinned}
    told = {"about": answer.about, "cautions": list(dict.fromkeys(answer.cautions)), "link": link(path, pinned)}
    if form == "json":
        return _json({**told, **answer.data})
    place = {"path": path, "given": given, "pinned": pinned, "now": now, "database": setup.database.name}
    return HTMLResponse(render(page.template, {"told": told, **place, **answer.data, **answer.shown}))


def _failure(request: Request, status: int, message: str, parameter: str | None = None) -> Response:
    if request.query_params.get("format") == "json":
        return _json({"error": message, "parameter": parameter}, status)
    return HTMLResponse(render("failure", {"status": status, "message": message, "given": {}}), status)


def _json(value: Json, status: int = 200) -> Response:
    return Response(json.dumps(value) + "\n", status, media_type="application/json")
