"""A real `cprec serve`, and a client that has its token."""

import os
import subprocess
import sys
from contextlib import contextmanager
from html.parser import HTMLParser
from pathlib import Path

import requests

from tests.support.past import binding, record, role

ROOT = Path(__file__).parents[2]
HOSTILE = "\"'><img src=x onerror=alert(1)><script>document.title=1;{{7*7}}"
CLUSTER_ROLES = "/apis/rbac.authorization.k8s.io/v1/clusterroles"


class Site:
    def __init__(self, link, process):
        self.link, self.process = link, process
        self.url, _, self.token = link.partition("/?token=")
        self.session = requests.Session()
        self.session.trust_env = False

    def bare(self, target, method="GET", **headers):
        """With no token, cookie or redirect."""
        self.session.cookies.clear()
        return self.session.request(method, self.url + target, headers=headers, allow_redirects=False, timeout=60)

    def get(self, target, **parameters):
        headers = {"Authorization": f"Bearer {self.token}"}
        return self.session.get(self.url + target, params=parameters, headers=headers, timeout=60)

    def page(self, target, **parameters):
        reply = self.get(target, **parameters)
        assert reply.status_code == 200, (target, reply.text[-600:])
        return Page(reply.text)

    def data(self, target, **parameters):
        reply = self.get(target, **parameters, format="json")
        assert reply.status_code == 200, reply.text
        return reply.json()


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.links, self.text = set(), set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)
        self.links += [value for name, value in attributes if name in ("href", "src", "action")]

    def handle_data(self, data):
        self.text += "" if self.lasttag == "style" else data


@contextmanager
def serving(*arguments):
    command = [sys.executable, "-c", "from recorder.cli.main import main; main()", "serve", "--listen", "127.0.0.1:0"]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen(
        [*command, *map(str, arguments)], stdout=subprocess.PIPE, text=True, env=environment
    ) as server:
        try:
            link = server.stdout.readline().strip()
            assert link, "it did not start"
            site = Site(link, server)
            with site.session:
                yield site
        finally:
            server.terminate()


def record_hostile_history(world):
    """A reset, hostile objects, a gap, and then a source that stays unread. It all ended long ago."""
    world.settings["interval"] = "5m"
    world.flags({"audit-log-path": f"/{HOSTILE}", "profiling": "false"})
    record(world, 0, "before")
    world.api.apply(role(HOSTILE, "secrets"))
    world.api.apply(binding(HOSTILE, HOSTILE))
    world.api.apply(role("evil\u202e\x1b[2J&page=9#", "pods"))
    record(world, 5, HOSTILE)
    world.api.upgrade("1.34.3")
    record(world, 10)
    world.api.faults[CLUSTER_ROLES] = lambda request: request.answer(403, b"{}")
    record(world, 300)
