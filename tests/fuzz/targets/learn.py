"""What components print about themselves."""

import msgspec

from collectors.learn import etcd, flagtext, gates, kubelet, layout
from schemas.catalogue.model import Defaults
from tests.fuzz.target import target

HELP = """\
      --gates mapStringBool   A=true|false (BETA - default=true)
      --old duration          Waits. (default 1m0s) (DEPRECATED: use --new)
  -v, --version version[=true]   Prints it. (default [a,b])
I0101 flags.go:64] FLAG: --old="1m0s"
I0101 flags.go:64] FLAG: --gates="a=b,c<d"
I0101 flags.go:64] FLAG: --hidden="7"
"""
ETCD_HELP = "  --listen-client-urls 'http://a,http://b'\n    Deprecated.\n  --snapshot-count '5'\n    How many.\n"
DUMP = """"KubeletConfiguration" configuration=<
{"MaxPods": 110, "SyncFrequency": "1m0s", "EvictionHard": {"a": "1Gi"}, "Tracing": null, "Logging": {"Format": "text"}}
 >"""


@target(seeds=[HELP, ETCD_HELP, DUMP], words=["  ", "--", "[", "]", "'", "(default ", "NaN"])
def help_text(data):
    text = data.decode(errors="replace")
    entries = flagtext.help_entries(text)
    printed = {name: entry.default for name, entry in entries.items()} | flagtext.logged_flags(text)
    flags = {name: flagtext.flag_spec(name, value, entries.get(name)) for name, value in printed.items()}
    flags |= {name: etcd.etcd_spec(name, "string", *entry) for name, entry in etcd.help_entries(text).items()}
    found = {"flags": flags, "gates": gates.listed_gates(text), "config": kubelet.dumped_fields(text)}
    learned = Defaults(component="kubelet", version="1.33", evidence="binary", source="s", **found)
    assert msgspec.json.decode(layout.text(learned), type=Defaults) == learned
