"""The srun command line. Both the launcher of that name and the scripts of Slurm's jobs need it."""

from collections.abc import Sequence


def srun(nodes: int, each: int, pmi: str | None, names: Sequence[str]) -> list[str]:
    """The srun command for `each` ranks on each of `nodes` nodes.

    Ranks are numbered node by node and see all the GPUs of their node, as every suite expects.
    """
    words = ["srun", *([f"--mpi={pmi}"] if pmi else []), f"--nodes={nodes}", f"--ntasks={nodes * each}"]
    words += [f"--ntasks-per-node={each}", "--distribution=block", "--export=ALL"]
    return words + ([f"--nodelist={','.join(names[:nodes])}"] if names else [])
