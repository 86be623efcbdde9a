"""Where the config, the database and the key are. The working folder is never searched: a config can run programs."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from schemas.catalogue.lookup import Catalogue
from schemas.config import Cluster, Config, located
from schemas.errors import CprecError, suggestion

SYSTEM_CONFIG = Path("/etc/cprec/cprec.yaml")


@dataclass(frozen=True)
class Setup:
    config: Config
    config_file: Path | None
    database: Path

    @property
    def base(self) -> Path:
        return self.config_file.parent if self.config_file else Path.cwd()

    @property
    def key_file(self) -> Path:
        named = self.config.fingerprint_key
        return located(self.base, named) if named else self.database.with_name(self.database.name + ".key")

    @property
    def cache(self) -> Path:
        """Parsed code and Git clones. It can be deleted at any time."""
        return platformdirs.user_cache_path("cprec")

    @property
    def waivers_file(self) -> Path:
        named = self.config.waivers
        return located(self.base, named) if named else (self.config_file or self.database).with_name("waivers.yaml")

    @property
    def learned(self) -> Path:
        named = self.config.catalogue
        return located(self.base, named) if named else data_folder() / "catalogue"

    def catalogue(self) -> Catalogue:
        return Catalogue.installed([self.learned])

    def clusters(self, names: Sequence[str]) -> list[Cluster]:
        """The clusters to record. With no config, they are kubeconfig contexts: by default the current one."""
        if self.config_file is None:
            from collectors.kubernetes.kubeconfig import resolve

            contexts = [resolve(None, name or None).context for name in dict.fromkeys(names or [""])]
            return [Cluster(name=context, context=context) for context in contexts]
        known = {cluster.name: cluster for cluster in self.config.clusters}
        for name in names:
            if name not in known:
                hint = suggestion(name, known) or f" It has: {', '.join(known) or 'none'}."
                raise CprecError(f"{self.config_file}: there is no cluster called {name!r}.{hint}")
        if not known:
            raise CprecError(f"{self.config_file}: it names no cluster. Add one under `clusters`.")
        return [known[name] for name in dict.fromkeys(names or known)]


def data_folder() -> Path:
    return platformdirs.user_data_path("cprec")


def find_setup(config_file: Path | None, database: Path | None) -> Setup:
    """`database` alone means no config; beside a config, it takes the place of that one's database."""
    if config_file is None and database is None:
        usual = (platformdirs.user_config_path("cprec") / "cprec.yaml", SYSTEM_CONFIG)
        named = os.environ.get("CPREC_CONFIG")
        config_file = Path(named) if named else next((path for path in usual if path.exists()), None)
    if config_file is None:
        return Setup(Config(), None, database or data_folder() / "history.db")
    from recorder.configfile import read_config

    config_file = config_file.absolute()
    config = read_config(config_file)
    configured = located(config_file.parent, config.database) if config.database else data_folder() / "history.db"
    return Setup(config, config_file, database or configured)
