"""The code that a subject's settings belong in, the edit that gives one a value, and the command that applies it."""

from dataclasses import dataclass, replace
from functools import cached_property

from collectors.terraform.clouds import registry
from collectors.terraform.clouds.aks_diagnostics import SETTING
from collectors.terraform.clouds.aks_windows import WINDOWS
from collectors.terraform.clouds.rows import NO_OPINION, Mapped, Row
from collectors.terraform.hcl.names import VALUES
from recorder.compare.clouds.settings import ResourceSettings
from recorder.compare.views import Views
from recorder.fixes import shell
from recorder.fixes.clouds import hcl, spelling
from recorder.fixes.model import Step, Way, file_of
from recorder.fixes.snippets import snippet, spoken
from schemas import paths
from schemas.clouds.subjects import FORMS, kind_of, provider_of
from schemas.records import Document, Json

_BEST_FIRST = ("terraform-code", "eksctl", "terraform-plan", "terraform-state")
_DOWNLOADED = ".terraform/modules/"
# By the start of a key. eksctl has no command that applies a whole file.
_EKSCTL_COMMANDS = {
    "cloudWatch.": ("utils", "update-cluster-logging", "--approve"),
    "vpc.": ("utils", "update-cluster-vpc-config", "--approve"),
    "accessConfig.authenticationMode": ("utils", "update-authentication-mode", "--approve"),
    "addons[": ("update", "addon"),
}
_TERRAFORM = (
    "Run Terraform (or tofu) in the root module's folder, and read its plan before you agree: it applies all that "
    "differs in this resource, and some changes replace it."
)


@dataclass(frozen=True)
class Target:
    views: Views
    subject: str

    @property
    def running(self) -> ResourceSettings:
        return self.views.resource(self.subject)

    @property
    def code(self) -> ResourceSettings:
        return self.views.resource(self.subject, "declared")

    @cached_property
    def document(self) -> Document | None:
        documents = (layer.document for layer in self.code.layers(""))
        return min(documents, key=lambda each: _BEST_FIRST.index(each.facts["form"]), default=None)

    def fact(self, name: str) -> Json:
        return self.document.facts.get(name) if self.document else None

    @property
    def is_eksctl(self) -> bool:
        return bool(self.fact("form") == "eksctl")

    @property
    def path(self) -> str | None:
        return file_of(self.fact("at")) if self.fact("form") in _BEST_FIRST[:2] else None

    @cached_property
    def mapped(self) -> list[Mapped]:
        """The resources that can hold it, the likeliest first. That of its declaration, if it has one."""
        provider, kind, name = provider_of(self.subject) or "", kind_of(self.subject), self.subject.rpartition("/")[2]
        if (provider, kind) == ("aks", "maintenance"):
            return [WINDOWS[name]] if name in WINDOWS else []
        if (provider, kind) == ("aks", "diagnostics"):  # the logs of all diagnostic settings, which one can hold
            return [SETTING]
        possible = [each for each in registry.MAPPED[provider] if each.kind == kind]
        declared = [each for each in possible if f".{each.type}." in f".{self.fact('address')}"]
        if not declared:  # a resource of its own, rather than a block of the cluster's
            return sorted(possible, key=lambda each: each.type.endswith("_cluster"))
        # A GKE cluster has its first pool's node_config at the top, and the other pools in blocks.
        return declared if name == "default-pool" else declared[-1:]

    def row(self, setting: str) -> Row | None:
        return next((row for each in self.mapped for row in each.rows if row.setting == setting), None)

    def input(self, setting: str) -> str | None:
        """Behind an unknown value, the input may be only the switch that hid it."""
        hidden = self.document is not None and setting in self.document.unknown
        return None if hidden else (self.fact("inputs") or {}).get(setting)

    def is_indirect(self, setting: str) -> bool:
        return setting in (self.fact("indirect") or ())

    def place(self, setting: str) -> str | None:
        """Where its attribute or input is written, or would be."""
        at = self.document.locations.get(setting) if self.document else None
        call = self.fact("call") if self.input(setting) else None
        if at is None or self.is_indirect(setting) or (call and file_of(call) != file_of(at)):
            at = call or self.fact("at")
        return at

    def named(self, setting: str | None = None) -> str:
        """The resource, to follow "in"."""
        if self.document is None:
            types = (each.type for each in self.mapped if any(row.setting == setting for row in each.rows))
            return f"its {next(types, 'Terraform')} resource"
        at, address = self.place(setting or ""), self.fact("address")
        if self.path is None:
            return f"the code of {address}, which the {FORMS[self.fact('form')]} has at {at}"
        if self.is_eksctl:
            return f"{address} at {at}" if address.endswith("]") else f"the ClusterConfig at {at}"
        if name := self.input(setting or ""):
            return f"the module call behind {address}, which gives it `{name}` at {at}"
        return f"{address} at {at}"

    def edit(self, setting: str, value: Json, instead_of: Json = None) -> Way | None:
        """None if no code is known that says this."""
        row = self.row(setting)
        if row is None or (written := spelling.written(row, self.running, value)) is NO_OPINION:
            return None
        way = self._edit(setting, row, written, instead_of)
        return self._through_inputs(row, written) if way and _DOWNLOADED in (way.path or "") else way

    def _through_inputs(self, row: Row, value: Json) -> Way:
        """The next `terraform init` would undo an edit to its copy of a module."""
        call = self.fact("call")
        own = call and _DOWNLOADED not in call
        what = f"the module call at {call}" if own else "the outermost module call"
        summary = f"Change the inputs of {what}, so that {self.fact('address')} comes to this."
        return Way(summary, hcl.body(spelling.attribute(row.attribute, value)), file_of(call) if own else None)

    def _edit(self, setting: str, row: Row, written: Json, instead_of: Json) -> Way | None:
        name = self.input(setting)
        if self.is_eksctl and not name:
            return None
        if self.is_indirect(setting):
            return self._at_its_source(setting, name, row, written)
        were_blocks = row.presence or spelling.is_blocks(spelling.written(row, self.running, instead_of))
        block = row.attribute.replace(".0", "")
        if not name and not written and were_blocks:
            return Way(f"Remove every {block} block from {self.named(setting)}.", path=self.path)
        way = self.merge(setting, name, row.attribute, written)
        if name or not spelling.is_blocks(written):
            return way
        if row.presence:
            return self._filled(way, row)
        return replace(way, summary=f"{way.summary} These {block} blocks take the place of those that are there.")

    def _at_its_source(self, setting: str, name: str | None, row: Row, value: Json) -> Way:
        """A variable or a local has a name of its own there, so the snippet is the value alone."""
        assert self.document is not None
        at = self.document.locations[setting]
        path = file_of(at) or ""
        what = f"the input `{name}` behind" if name else f"`{row.attribute.replace('.0', '')}` of"
        summary = f"Change the value at {at}, so that {what} {self.fact('address')} comes to this."
        if isinstance(value, hcl.Encoded) and path.endswith(VALUES):  # where no function may be called
            value = value.text
        text = hcl.expression(self._as_input(name, value) if name else value)
        return Way(f"{summary} Whatever else uses that value changes too.", text, path)

    def _as_input(self, name: str, value: Json) -> Json:
        is_map = name.endswith(".taints") and ".module.eks_managed_node_group[" in self.fact("address")
        return spelling.taint_map(value) if is_map else value

    def _filled(self, way: Way, row: Row) -> Way:
        """An empty block may be invalid, or worse: one of allowed networks would shut everybody out."""
        settings = self.running.layers("")[0].document.settings
        if not settings.get(row.setting):
            return replace(
                way, summary=f"{way.summary} First fill the block with what it had: `cprec diff` shows that."
            )
        inside = [each for mapped in self.mapped for each in mapped.rows if paths.within(each.attribute, row.attribute)]
        return replace(way, snippet=hcl.body(spelling.attributes(inside, self.running, settings)))

    def merge(self, setting: str, name: str | None, attribute: str, value: Json) -> Way:
        """Of the input or key with this name, or else of the attribute."""
        if name and self.is_eksctl:
            text = snippet(spelling.eksctl_key(name, value))
        elif name:
            text = hcl.body(spelling.module_input(name, self._as_input(name, value)))
        else:
            text = hcl.body(spelling.attribute(attribute, value))
        summary = f"Merge this into {self.named(setting)}."
        if name and name.endswith(".taints"):
            summary += " These taints take the place of those that are there."
        if value is None:
            summary += " Null is the same as leaving it out; leave out its block too, if that is then empty."
        return Way(summary, text, self.path and file_of(self.place(setting)))

    def in_words(self, setting: str, value: Json) -> str:
        tool = "eksctl key" if self.is_eksctl else "Terraform attribute"
        return f"cprec knows no {tool} that makes {setting} {spoken(value)}."

    def applying(self, setting: str | None = None) -> tuple[tuple[Step, ...], tuple[str, ...]]:
        """The command, and notes on it."""
        if self.document is None:
            return (), ()
        if not self.is_eksctl:
            return (Step(shell.line("terraform", "apply", f"-target={self.fact('address')}")),), (_TERRAFORM,)
        name = self.input(setting or "") or ""
        words = next((words for start, words in _EKSCTL_COMMANDS.items() if name.startswith(start)), None)
        if words is None:
            return (), ("eksctl has no one command that applies its file. Make the change with it, or the AWS CLI.",)
        step = Step(shell.line("eksctl", *words, f"--config-file={self.path}"))
        return (step,), (f"Run eksctl in the folder that {self.path} is relative to.",)
