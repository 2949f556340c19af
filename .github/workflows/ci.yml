name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "41 2 * * 0"
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-latest
    container:
      image: debian:12
      # For the test Slurm, Apptainer, and the small disk of the full-disk test.
      options: --privileged --init
    steps:
      - run: apt-get update && apt-get install -y ca-certificates git
      - uses: actions/checkout@v4
        with:
          # The compatibility tests install earlier releases from the history.
          fetch-depth: 0
      - run: git config --global --add safe.directory "$PWD" && .ci/run

  install:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - run: apt-get update && apt-get install -y ca-certificates git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "*" && ci/install-check

  # What needs a network: a real Spack, and the suites' release archives.
  upstream:
    if: ${{ github.event_name == 'schedule' || github.event_name == 'workflow_dispatch' }}
    name: ${{ matrix.suite }} ${{ matrix.accel }}
    runs-on: ubuntu-latest
    container: ${{ matrix.image }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - {suite: osu, accel: none, command: test, image: "debian:12", options: ""}
          - {suite: osu, accel: cuda, command: build, image: "nvidia/cuda:12.9.1-devel-ubuntu24.04", options: --gpu-arch sm_90}
          - {suite: nccl-tests, accel: cuda, command: build, image: "nvidia/cuda:12.9.1-devel-ubuntu24.04", options: --gpu-arch sm_90}
          - {suite: rccl-tests, accel: rocm, command: build, image: "rocm/dev-ubuntu-24.04:6.4.1-complete", options: --gpu-arch gfx942}
    env:
      DEBIAN_FRONTEND: noninteractive
      SPACK_ROOT: /opt/spack
    steps:
      - run: |
          apt-get update
          apt-get install -y bzip2 ca-certificates cmake curl file g++ gfortran git gnupg libopenmpi-dev lmod make \
            openmpi-bin patch python3-venv unzip xz-utils
      - uses: actions/checkout@v4
      - run: |
          git clone --depth 2 https://github.com/spack/spack "$SPACK_ROOT"
          "$SPACK_ROOT/bin/spack" compiler find
          python3 -m venv /opt/benchenv
          /opt/benchenv/bin/pip install --constraint ci/constraints.txt .
      - run: >-
          /opt/benchenv/bin/benchenv ${{ matrix.command }} --suite ${{ matrix.suite }} --accel ${{ matrix.accel }}
          --toolchain host --manager easybuild,spack --robot ${{ matrix.options }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: results-${{ matrix.suite }}-${{ matrix.accel }}
          path: benchenv-results
