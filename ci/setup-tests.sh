# shellcheck shell=bash
# What the tests need on top of ci/setup.sh: the linters, the GPU compilers, Slurm, Apptainer, Chromium,
# actionlint and a second modules tool.

# Debian 12 has hipcc but no RCCL. Debian 13's header is enough to compile against; its library needs a newer glibc.
fetch_rccl_header() {
    local work=$STATE/apt mirror
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
    [ -n "$mirror" ] || return
    say "unpacking the header from Debian 13's librccl-dev"
    mkdir -p "$work/lists/partial"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >"$work/sources.list"
    local apt=(apt-get -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work")
    (cd "$work" && quietly "${apt[@]}" update && quietly "${apt[@]}" download librccl-dev &&
        dpkg -x librccl-dev_*.deb "$STATE/rccl") && rm -rf "$work"
}

# The tests that need a part that could not be installed are skipped, and in CI they fail.
set_up_tests() {
    is_done tests && { { have hipcc && have sbatch && have chromedriver; } || ! can_apt; } && return
    local complete=true debian=() wheels=(nvidia-nccl-cu13 nvidia-cuda-cuobjdump)
    set_up_python '[test]'

    have nvcc || [ -x /usr/local/cuda/bin/nvcc ] || wheels+=(nvidia-cuda-{nvcc,runtime,crt,cccl} nvidia-nvvm)
    say "installing ${wheels[*]}"
    pip_install "${wheels[@]}" || complete=false

    have hipcc || debian+=(hipcc libamdhip64-dev)
    have cmake || debian+=(cmake)
    have gfortran || debian+=(gfortran)
    [ -x /usr/sbin/slurmd ] || debian+=(slurmd slurmctld slurm-client slurm-wlm-plugins munge)
    { have chromium && have chromedriver; } || debian+=(chromium chromium-driver)
    have git || debian+=(git)
    have patch || debian+=(patch)
    if can_apt; then
        if [ ${#debian[@]} != 0 ]; then apt_install "${debian[@]}" || complete=false; else quietly apt-get update || true; fi
    fi
    if have apt-get && [ ! -d "$STATE/rccl" ]; then fetch_rccl_header || complete=false; fi

    # Debian's Environment Modules cannot be installed beside its Lmod.
    conda_install "$STATE/environment-modules" environment-modules || complete=false
    conda_install "$STATE/apptainer" apptainer || complete=false
    conda_install "$STATE/actionlint" actionlint || complete=false
    if $complete; then mark_done tests; fi
}
