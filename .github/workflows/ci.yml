name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    container:
      image: debian:12
      # torch's workers share batches through /dev/shm. The sanitizers turn off address
      # randomisation, which Docker's default profile forbids.
      options: --shm-size 4g --security-opt seccomp=unconfined
      volumes:
        - /usr/local/lib/android:/unused/android
        - /usr/share/dotnet:/unused/dotnet
    env:
      PIP_NO_CACHE_DIR: "1"
    steps:
      # A runner promises 14 GB, of which torch and the other Python packages take 6.
      - name: Make room on the disk
        run: find /unused -mindepth 2 -delete

      - name: Install what .ci/run takes for granted
        run: |
          apt-get update
          apt-get install -y --no-install-recommends ca-certificates git python3-pip

      # There is no GPU, so the CUDA backend is compiled and linked, and its tests are skipped.
      - name: Install nvcc
        run: |
          pip install --target /opt/cuda 'cuda-toolkit[nvcc,cccl,cudart,crt,nvvm]==13.0.*'
          ln -s /opt/cuda/nvidia/cu13 /usr/local/cuda
          ln -s lib /usr/local/cuda/lib64
          ln -s libcudart.so.13 /usr/local/cuda/lib/libcudart.so
          echo /usr/local/cuda/bin >>"$GITHUB_PATH"

      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - run: .ci/run
