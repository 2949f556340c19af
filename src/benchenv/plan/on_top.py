"""Order the dependencies of a contribution, and plan the cells that are built on top of them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from benchenv.base.errors import InputError
from benchenv.base.files import sha256
from benchenv.catalog import Accel, Catalog
from benchenv.catalog.cell import Cell
from benchenv.catalog.gpus import accel_of
from benchenv.config import Matrix, Site
from benchenv.plan.cells import Cells, Selection, plan_cells
from benchenv.plan.easyconfigs import dependency_cell
from benchenv.plan.recipe_inputs import with_recipe_inputs
from benchenv.record.model import Excluded
from benchenv.upstream.site_trees import robot_roots, site_catalog
from benchenv.upstream.testbeds import Testbed, Testbeds
from benchenv.upstream.toolchain_names import is_mpi
from benchenv.upstream.tree import Spec, Tree


def plan_on_top(
    benchmarks: Sequence[Cell], dependencies: Sequence[Cell], site: Site, selection: Selection
) -> tuple[Cells, list[Cell]]:
    """Return all cells to run, and the dependencies in the order of their builds. Each says which ones it needs.

    A dependency that none of the `benchmarks` loads gets the canary on top, and so do the suites of `selection`.
    """
    catalog = site_catalog(site)
    graph = _Graph(Tree(robot_roots(site), map(_path, [*dependencies, *benchmarks])), dependencies)
    testbeds = Testbeds(graph.tree, catalog, [graph.spec(cell) for cell in dependencies])
    # The suites that are asked for go on top of every dependency, also of one that a given benchmark loads.
    loaded = set() if selection else {name for cell in benchmarks for name in graph.loaded_by([graph.spec(cell)])}
    beds, untested = [], []
    for cell in reversed(graph.ordered()):
        if cell.name in loaded:
            continue
        if bed := testbeds.of(graph.tree.read(_path(cell))):
            if bed.needs_accel and set(map(catalog.accel, selection.accelerators)) - {bed.accel}:
                raise InputError(f"only a build for {bed.accel} uses {cell.name}", place="--accel")
            beds.append(bed)
            graph.add(_rebuilt(path, graph.tree, cell) for path in bed.rebuilt)
            loaded |= graph.loaded_by(bed.loads)
        else:
            untested.append(cell)
    if selection.toolchains:
        accels = list(map(catalog.accel, selection.accelerators)) or [bed.accel for bed in beds]
        accel: Accel = next((each for each in accels if each != "none"), "none")
        beds = [testbeds.named(catalog.toolchain(typed), accel) for typed in selection.toolchains]
    if not beds and (selection or not benchmarks):
        raise InputError(
            f"benchenv has no tests for {', '.join(cell.suite.name for cell in untested)}",
            place=str(_path(untested[0])),
            fix="No MPI toolchain of the robot path loads it. Add a benchmark's easyconfig that depends on it.",
        )

    cells = {cell.name: graph.with_needs(cell, [graph.spec(cell)]) for cell in benchmarks}
    excluded: list[Excluded] = []
    for bed in beds:
        planned = with_recipe_inputs(_cells_on(bed, catalog, selection), site)
        cells = {cell.name: graph.with_needs(cell, bed.loads) for cell in planned.cells} | cells
        excluded += planned.excluded
    ucx = {cell.name for cell in dependencies if cell.suite.name in ("UCX", "UCX-CUDA")}
    cells = {name: _through_ucx(cell) if ucx & set(cell.needs) else cell for name, cell in cells.items()}
    used = {name for cell in cells.values() for name in cell.needs}
    if bypassed := [cell.name for cell in dependencies if cell.name in loaded - used and selection.toolchains]:
        cause = f"a build on {', '.join(selection.toolchains)} would not use {', '.join(bypassed)}"
        raise InputError(cause, place="--toolchain", fix="Leave it out, and benchenv chooses one that does.")
    # An MPI that benchenv wrote for a testbed is not built if --toolchain has replaced that testbed.
    wanted = used | {cell.name for cell in dependencies}
    ordered = [graph.with_needs(cell, [graph.spec(cell)]) for cell in graph.ordered() if cell.name in wanted]
    ordered = [_classified(cell, graph.tree, catalog, selection.gpu_archs) for cell in ordered]
    note = ("it is only built: no benchmark of this test uses it",)
    ordered = [cell if cell.name in used else replace(cell, source_notes=note) for cell in ordered]
    return Cells(tuple(cells.values()), tuple(excluded)), ordered


class _Graph:
    def __init__(self, tree: Tree, dependencies: Iterable[Cell]) -> None:
        self.tree = tree
        self._cells: dict[Spec, Cell] = {}
        self.add(dependencies)

    def add(self, dependencies: Iterable[Cell]) -> None:
        self._cells |= {self.spec(cell): cell for cell in dependencies}

    def spec(self, cell: Cell) -> Spec:
        return self.tree.read(_path(cell)).spec

    def loaded_by(self, specs: Iterable[Spec], *, building: bool = False) -> set[str]:
        """The names of the contribution's dependencies that are loaded with `specs`, or needed to build them."""
        return {self._cells[spec].name for spec, _ in self.tree.walk(specs, building=building) if spec in self._cells}

    def with_needs(self, cell: Cell, specs: Iterable[Spec]) -> Cell:
        names = self.loaded_by(specs, building=True) - {cell.name}
        needed = [each for each in self._cells.values() if each.name in names]
        return replace(cell, needs={each.name: sha256(each.given.text.encode()) for each in needed if each.given})

    def ordered(self) -> list[Cell]:
        by_name = {cell.name: cell for cell in self._cells.values()}
        needs = {
            cell.name: sorted(self.loaded_by([spec], building=True) - {cell.name}) for spec, cell in self._cells.items()
        }
        try:
            return [by_name[name] for name in TopologicalSorter(needs).static_order()]
        except CycleError as error:
            raise InputError(f"these easyconfigs depend on each other: {', '.join(error.args[1][1:])}") from None


def _cells_on(bed: Testbed, catalog: Catalog, selection: Selection) -> Cells:
    """The canary, and the selected suites, on one toolchain."""
    catalog = replace(catalog, toolchains={bed.toolchain.label: bed.toolchain})
    suites = [catalog.suite(typed) for typed in ("canary", *selection.suites)]
    cells, excluded = list[Cell](), list[Excluded]()
    for suite in {suite.name: suite for suite in suites}.values():
        usual = bed.accel if bed.accel in suite.accels else suite.accels[0]
        accels = tuple(selection.accelerators or [usual])
        versions = {suite.name: tuple(selection.versions)} if selection.versions and not suite.bundled else {}
        matrix = Matrix((suite.name,), versions, (bed.toolchain.label,), accels, tuple(selection.gpu_archs))
        planned = plan_cells(matrix, catalog)
        cells += planned.cells
        excluded += planned.excluded
    return Cells(tuple(cells), tuple(excluded))


def _through_ucx(cell: Cell) -> Cell:
    """Make Open MPI use UCX on any hardware. It would take another transport in silence if UCX did not load."""
    if not cell.toolchain.mpi or cell.toolchain.mpi.name != "OpenMPI":
        return cell
    return replace(
        cell, run_env={"OMPI_MCA_pml": "ucx", "OMPI_MCA_pml_ucx_tls": "any", "OMPI_MCA_pml_ucx_devices": "any"}
    )


def _classified(dependency: Cell, tree: Tree, catalog: Catalog, gpu_archs: Sequence[str]) -> Cell:
    """Say whether a dependency is an MPI. One such as NCCL is built for the same GPUs as the benchmarks."""
    node = tree.read(_path(dependency))
    accel = accel_of([spec.name for spec in node.dependencies])
    archs = (each.name for each in map(catalog.architecture, gpu_archs) if each.accel == accel)
    return replace(dependency, accel=accel, gpu_archs=tuple(dict.fromkeys(archs)), is_mpi=is_mpi(node, tree))


def _rebuilt(path: Path, tree: Tree, library: Cell) -> Cell:
    spec = tree.read(path).spec
    cell = dependency_cell(path, spec.name, spec.version, "/".join(spec.toolchain or ()), {})
    return replace(cell, source_notes=(f"benchenv wrote this easyconfig, to put {spec.name} on {library.name}",))


def _path(cell: Cell) -> Path:
    assert cell.given is not None
    return cell.given.path
