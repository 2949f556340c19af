"""Take each of upstream's OSU easyconfigs out of the tree, let `pr` write it, and compare. Prints the figures."""

import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.site import eb
from support.trees import OSU, changed_lines, parameters, tree_with

from benchenv import Config, Selection, prepare_contribution


def main():
    written, plain, faults = [], [], []
    with tempfile.TemporaryDirectory() as scratch:
        for theirs in sorted(OSU.glob("*.eb")):
            values, folder = parameters(theirs), Path(scratch, theirs.stem)
            accel = "cuda" if "CUDA" in theirs.name else "none"
            selection = Selection("osu", values["version"], "{name}/{version}".format(**values["toolchain"]), accel)
            tree = tree_with([path for path in OSU.iterdir() if path != theirs], folder / "tree")
            result = prepare_contribution(Config(), selection, out=folder / "out", trees=[tree], offline=True)
            ours, lines = Path(result.checked[0].path), changed_lines(result.diff)
            differing = [name for name in values | parameters(ours) if values.get(name) != parameters(ours).get(name)]
            same_text = ours.read_bytes() == theirs.read_bytes()
            outcome = "same text" if same_text else f"differs in {differing}" if differing else "same values"
            print(f"{theirs.name:<60} {lines:>2} lines changed, {outcome}")
            written.append(ours)
            plain += [lines] if accel == "none" else []
            faults += [theirs.name] if differing or not result.argv or (accel == "none" and lines > 4) else []
        contrib = eb("--check-contrib", *written)
    print(f"{len(written)} files; eb --check-contrib exited {contrib.returncode}; {len(faults)} faults {faults}")
    print(f"{len(plain)} host builds: median {statistics.median(plain)} and at most {max(plain)} lines changed")
    return bool(faults or contrib.returncode)


if __name__ == "__main__":
    sys.exit(main())
