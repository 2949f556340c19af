"""What NCCL and RCCL say about the network, the plugin and the tuner under NCCL_DEBUG=INFO."""

import re
from typing import NamedTuple

from msgspec import Struct

from benchenv.parse.lines import Debug
from benchenv.record.model import Network

# Each pattern starts with a literal, which is what makes it quick on megabytes of lines.
_PATH = re.compile(rb" via (NET/[^/\n]{1,40}/[^ \n]*|P2P|SHM|COLLNET|direct shared memory)(?=[^\n]*\n)")
_STATEMENT = re.compile(
    rb"NCCL INFO ((?:Using [nit]|NET/Plugin ?: Loaded n|NET/OFI Selected|Loaded net|Assigned NET|Successfully loaded"
    rb"|TUNER/(?!ExamplePlugin: (?:Config does|No match|Applied|Algo))"
    rb"|Tuner|NET/OFI [^\n]*uner|NCCL version|RCCL version|NCCL_NET |NCCL_IB_DISABLE )[^\n]*)\n"
)
_NODES = re.compile(rb" nNodes (\d{1,9}) ")
_ON_SOCKETS = re.compile(
    rb"NCCL INFO (?:Using network Socket|NET/OFI Selected [Pp]rovider is (?:tcp|sockets))| via NET/Socket/"
)
_HOST = re.compile(rb"([\w.-]+):\d+:\d+ \[")
_FACTS = {
    "names": r"Using network (?!plugin)(.+)",
    "plugins": r"Loaded net plugin (.+)",
    "libraries": r"Successfully loaded external (?:network |net )?plugin (?!.*tuner)(.+)",
    "providers": r"Selected [Pp]rovider is ([\w;-]+)",
    "tuners": r"Using tuner plugin:? '?([^']+)|TUNER/Plugin: Using (?!internal)(.+ \(v\d+\))",
    "declined": r"(Fall back to NCCL's tuner)",
    "internal": r"([Uu]sing (?:default|internal) tuner)",
    "rules": r"Loaded (\d+) tuning config",
    "no rules": r"(Config file .* not found|No valid configurations found)",
    "nccl": r"NCCL version (\d\S*)",
    "rccl": r"RCCL version ?:? (\d\S*)",
    "chosen": r"(NCCL_NET set by environment to [Ss]ocket|NCCL_IB_DISABLE set by environment to 1)",
}
_MAX_OF_A_KIND = 16
TCP_PROVIDERS = {"tcp", "sockets", "tcp;ofi_rxm"}


class Quote(NamedTuple):
    line: int
    text: str
    file: str | None = None


class DebugFacts(Struct):
    #: For each kind of fact, the distinct values in the order seen.
    seen: dict[str, dict[str, None]] = {}
    nodes: int = 0
    #: The first line that shows sockets in use, and up to two hosts that printed one.
    sockets: Quote | None = None
    socket_hosts: set[bytes] = set()
    #: Whether the example tuner plugin applied any of its rules.
    rule_applied: bool = False

    def read(self, debug: Debug) -> None:
        data = debug.data
        for path in dict.fromkeys(_PATH.findall(data)):
            self._path(path.decode(errors="replace"))
        for statement in dict.fromkeys(_STATEMENT.findall(data)):
            for kind, pattern in _FACTS.items():
                if found := re.search(pattern, statement[:300].decode(errors="replace").strip()):
                    self._note(kind, found[found.lastindex or 0])
        self.rule_applied |= b"Applied config for " in data
        self.nodes = max([self.nodes, *map(int, set(_NODES.findall(data)))])
        if len(self.socket_hosts) < 2 and (b"Socket" in data or self.seen.get("providers", {}).keys() & TCP_PROVIDERS):
            self._find_sockets(debug)

    def merge(self, other: "DebugFacts") -> None:
        for kind, values in other.seen.items():
            for value in values:
                self._note(kind, value)
        self.nodes = max(self.nodes, other.nodes)
        self.rule_applied |= other.rule_applied
        self.sockets = self.sockets or other.sockets
        self.socket_hosts |= other.socket_hosts

    @property
    def versions(self) -> dict[str, str]:
        return {kind: text for kind in ("nccl", "rccl") if (text := self._text(kind))}

    @property
    def sockets_chosen(self) -> bool:
        return "chosen" in self.seen

    def network(self) -> Network | None:
        if not (self.seen or self.nodes):
            return None
        paths = sorted(self.seen.get("paths", ()))
        wires = [path for path in paths if path.startswith("NET/")]
        own_tuner = None if "declined" in self.seen else self._text("tuners")
        network = Network(
            name=self._text("used") or self._text("names"),
            paths=tuple(paths),
            gpudirect_rdma=all(path.endswith("/GDRDMA") for path in wires) if wires else None,
            plugin=self._text("plugins") or self._text("libraries"),
            provider=self._text("providers"),
            tuner=own_tuner or ("internal" if self.seen.keys() & {"internal", "declined"} else None),
            nodes=self.nodes or None,
        )
        return None if network == Network() else network

    def _note(self, kind: str, value: str) -> None:
        values = self.seen.setdefault(kind, {})
        if len(values) < _MAX_OF_A_KIND:
            values[value] = None

    def _text(self, kind: str) -> str | None:
        return ", ".join(self.seen.get(kind, ())) or None

    def _path(self, path: str) -> None:
        if path.startswith("NET/"):
            name = path.split("/")[1]
            self._note("used", name)
            path = f"NET/{name}" + ("/GDRDMA" if "/GDRDMA" in path else "")
        self._note("paths", "SHM" if path == "direct shared memory" else path)

    def _find_sockets(self, debug: Debug) -> None:
        data = debug.data
        for found in _ON_SOCKETS.finditer(data):
            start = data.rfind(b"\n", 0, found.start()) + 1
            host = _HOST.search(data, max(start, found.start() - 300), found.start())
            self.socket_hosts.update([host[1]] if host else [])
            if self.sockets is None:
                text = data[host.start() if host else found.start() : found.end()].decode(errors="replace")
                self.sockets = Quote(debug.number + data.count(b"\n", 0, start), text.strip(" /"))
            if len(self.socket_hosts) > 1 or found.end() > 2**16:
                return
