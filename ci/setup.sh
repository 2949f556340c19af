# shellcheck shell=bash
# Set-up for ci/quickstart and ci/test. It uses what the machine has, and installs the rest:
# Debian's packages as root, and otherwise conda-forge's. All but Debian's packages go into .benchenv/.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
STATE=$ROOT/.benchenv
VENV=$STATE/venv

say() { printf 'set-up: %s\n' "$*" >&2; }
have() { command -v "$1" >/dev/null; }
can_apt() { [ "$(id -u)" = 0 ] && have apt-get; }

give_up() {
    say "$1"
    shift
    [ $# = 0 ] || printf 'Run this, then try again:\n\n    sudo sh -c '\''apt-get update && apt-get install %s'\''\n\n' "$*" >&2
    exit 2
}

# Runs a command with its output in the set-up log, and shows the end of that if it fails.
quietly() {
    "$@" >>"$STATE/setup.log" 2>&1 </dev/null && return
    tail -n 12 "$STATE/setup.log" >&2
    return 1
}

apt_install() {
    say "installing Debian's $*"
    # One unreachable repository fails the update, though the others may have all that is needed.
    quietly apt-get update || true
    quietly env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "$@"
}

pip_install() { quietly "$VENV/bin/python" -m pip install --constraint "$ROOT/ci/constraints.txt" "$@"; }

conda_install() {
    local prefix=$1 program
    shift
    have micromamba || have mamba || have conda || [ -x "$VENV/bin/python" ] || return
    say "installing conda-forge's $*"
    rm -rf "$prefix"
    for program in micromamba mamba conda; do
        if have "$program"; then
            quietly "$program" create --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
            return
        fi
    done
    pip_install py-rattler && quietly "$VENV/bin/python" "$ROOT/ci/conda_install.py" "$prefix" "$@"
}

find_python() {
    local python
    for python in python3 python3.{14..10} "$STATE/python/bin/python3"; do
        if "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
            command -v "$python"
            return
        fi
    done
    return 1
}

set_up_python() {
    if ! "$VENV/bin/python" -m pip --version >/dev/null 2>&1; then
        if ! find_python >/dev/null; then
            { can_apt && apt_install python3 python3-venv; } || conda_install "$STATE/python" python=3.12 || true
        fi
        find_python >/dev/null || give_up "Python 3.10 or later is missing." python3 python3-venv "${DEBIAN[@]}"
        quietly "$(find_python)" -m venv --clear "$VENV" || give_up "cannot create $VENV."
    fi
    say "installing benchenv and its Python packages"
    pip_install --editable "$ROOT$1" || give_up "pip failed. The whole log is $STATE/setup.log."
}

has_modules_tool() {
    [ -x "${LMOD_CMD:-}" ] || [ -x "${MODULES_CMD:-}" ] || [ -x "${MODULESHOME:-}/libexec/modulecmd.tcl" ] ||
        have lmod || have modulecmd || [ -x /usr/share/lmod/lmod/libexec/lmod ]
}

# Fills DEBIAN and CONDA with the packages that would supply what is missing. EasyBuild calls file and readelf.
list_missing() {
    DEBIAN=() CONDA=()
    have gcc || { DEBIAN+=(gcc libc6-dev); CONDA+=(gcc); }
    have g++ || { DEBIAN+=(g++); CONDA+=(gxx); }
    have make || { DEBIAN+=(make); CONDA+=(make); }
    have file || { DEBIAN+=(file); CONDA+=(file); }
    have readelf || { DEBIAN+=(binutils); CONDA+=(binutils); }
    if ! have mpicc || ! have mpiexec || ! has_mpi_header; then
        DEBIAN+=(openmpi-bin libopenmpi-dev)
        CONDA+=(openmpi)
    fi
    has_modules_tool || { DEBIAN+=(lmod); CONDA+=(lmod); }
}

# Debian's openmpi-bin has an mpicc, but mpi.h comes with another package.
has_mpi_header() { mpicc -E -x c - <<<'#include <mpi.h>' >/dev/null 2>&1; }

use_conda_tools() {
    local tools=$STATE/tools
    [ -d "$tools/bin" ] || return 0
    export PATH=$tools/bin:$PATH
    [ ! -x "$tools/lmod/lmod/libexec/lmod" ] || export LMOD_CMD=$tools/lmod/lmod/libexec/lmod
    # conda-forge's mpicc calls conda-forge's compiler, under a name that the system's does not have.
    [ ! -x "$tools/bin/mpicc" ] || export OMPI_CC=gcc OMPI_CXX=g++
}

set_up_tools() {
    [ ${#DEBIAN[@]} != 0 ] || return 0
    can_apt && apt_install "${DEBIAN[@]}" && return
    conda_install "$STATE/tools" "${CONDA[@]}" && return
    rm -rf "$STATE/tools"
    give_up "neither Debian's packages nor conda-forge's could be installed." "${DEBIAN[@]}"
}

# Whether the named part was set up from the files as they are now.
fingerprint() { cat "$ROOT"/pyproject.toml "$ROOT"/ci/{constraints.txt,setup*.sh} <(echo "$ROOT") | cksum; }
is_done() { [ "$(cat "$STATE/done-$1" 2>/dev/null)" = "$(fingerprint)" ]; }
mark_done() { fingerprint >"$STATE/done-$1"; }

set_up() {
    mkdir -p "$STATE"
    if is_done base && "$VENV/bin/python" -c '' 2>/dev/null && [ -x "$STATE/mvapich/bin/mpiexec" ] &&
        (use_conda_tools && list_missing && [ ${#DEBIAN[@]} = 0 ]); then
        use_conda_tools
        return
    fi
    rm -rf "$STATE"/done-* "$STATE/tools"
    list_missing
    set_up_python ""
    set_up_tools
    use_conda_tools
    # This MPI comes with the real OSU 7.5 binaries.
    conda_install "$STATE/mvapich" mvapich=4.1 || give_up "conda-forge cannot be reached; see $STATE/setup.log."
    mark_done base
}
