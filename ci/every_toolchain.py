"""Generate each suite for every MPI toolchain of the installed tree, and give the files to `check` and to eb."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.site import eb

from benchenv import Config, Matrix, Site, check_files, generate
from benchenv.upstream.layout import installed_tree
from benchenv.upstream.toolchain_names import mpi_toolchains
from benchenv.upstream.tree import Tree


def main():
    labels = tuple(str(node.spec) for node in mpi_toolchains(Tree([installed_tree()])))
    matrix = Matrix(("osu", "nccl-tests", "rccl-tests"), {}, labels, ("none", "cuda", "rocm"), managers=("easybuild",))
    faults = 0
    for style in sys.argv[1:] or ("hardened", "minimal"):
        with tempfile.TemporaryDirectory() as out:
            result = generate(Config(matrix, site=Site(style=style)), out=Path(out), offline=True)
            failed = [each for each in check_files(result.easyconfigs) if not each.passed]
            for each in failed:
                print(Path(each.path).name, *(f.evidence for f in each.findings if f.severity == "error"), sep="\n  ")
            # eb's time grows with the square of the files in one call.
            calls = [
                eb("--dry-run", "--robot", *result.easyconfigs[at : at + 8])
                for at in range(0, len(result.easyconfigs), 8)
            ]
            refused = [call.stderr.strip() for call in calls if call.returncode]
            print(*refused, sep="\n")
        suites = Counter(path.parent.name for path in result.easyconfigs)
        print(f"{style}: {len(labels)} toolchains, {dict(suites)}; check failed {len(failed)}, eb calls {len(refused)}")
        print("no CUDA stack:", *sorted({e.reason.split()[0] for e in result.excluded if "no CUDA" in e.reason}))
        faults += len(failed) + len(refused)
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
