"""The shell scripts that start components."""

import shlex

from collectors import shellwords
from tests.fuzz.target import target


@target(
    seeds=["exec kube-apiserver --a='b c' \\\n --d=$E 2>&1 | tee /log # note\n", 'A=1 etcd --name "$(hostname)"; true'],
    words=["'", '"', "$(", "`", "\\\n", ">>", "&&", "#"],
)
def script(data):
    text = data.decode(errors="replace")
    assert all(shellwords.commands(text))
    words = ["etcd", *text.translate({ord(each): None for each in "$`\n"}).split(" ")]
    assert list(shellwords.commands(shlex.join(words))) == [words]
