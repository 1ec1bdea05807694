# Shared by the other scripts: installs what is missing, says so, and builds voxaug into .venv.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${VOXAUG_VENV:-$root/.venv}
# Packages are installed without bytecode, most of which nothing would import. The rest must be kept
# at its first import, or every process that a test starts would compile torch again.
unset PYTHONDONTWRITEBYTECODE
# Spares ccache a second run of the preprocessor for each file that it has not seen.
export CCACHE_DEPEND=1

say() { printf '\n== %s\n' "$*" >&2; }

# Usage: stage TITLE COMMAND...
stage() {
  local start=$SECONDS
  say "$1"
  "${@:2}"
  printf -- '-- %s: %d s\n' "$1" $((SECONDS - start)) >&2
}

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

apt_get() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@" >/dev/null
}

update_package_lists() {
  [[ -n ${lists_are_fresh:-} ]] || apt_get update
  lists_are_fresh=1
}

install_system_packages() {
  if ! command -v apt-get >/dev/null; then
    say "This is not Debian or Ubuntu; going on as if these were installed: $*"
    return
  fi
  local missing=() package
  for package; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]})) || return 0
  say "Installing system packages: ${missing[*]}"
  update_package_lists
  apt_get install -y --no-install-recommends "${missing[@]}"
}

install_python_packages() {
  # The stamp saves asking the index on every run.
  local stamp
  stamp=$venv/.installed-$(printf '%s' "$*" | cksum | cut -d' ' -f1)
  [[ -e $stamp ]] && return
  say "Installing into $venv: $*"
  "$venv/bin/python" -m pip install --quiet --no-compile "$@"
  touch "$stamp"
}

python_is_complete() {
  python3 -c 'import ensurepip, os, sysconfig
assert os.path.exists(sysconfig.get_path("include") + "/Python.h")' 2>/dev/null
}

set_up_build_tools() {
  install_system_packages g++ cmake ninja-build ccache libeigen3-dev zlib1g-dev libdeflate-dev nlohmann-json3-dev \
    libpng-dev libjpeg-dev libtiff-dev libbz2-dev
  if [[ ! -x $venv/bin/python ]]; then
    python_is_complete || install_system_packages python3 python3-dev python3-venv
    say "Creating the virtual environment $venv"
    python3 -m venv "$venv"
  fi
  install_python_packages "scikit-build-core>=1.2" "pybind11>=3" "numpy>=1.24" "tqdm>=4.60" "pyyaml>=6" "blosc2>=3"
  # CMake finds c-blosc2 in that wheel.
  local packages
  packages=$("$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("platlib"))')
  export CMAKE_PREFIX_PATH=$packages${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
}

set_up_test_tools() {
  set_up_build_tools
  install_system_packages libgtest-dev libgmock-dev libinsighttoolkit5-dev
  local requirements
  mapfile -t requirements < <(grep -v '^#' "$root/requirements-dev.txt")
  install_python_packages "${requirements[@]}"
}

# Runs a GoogleTest program. Its summary counts the tests that need a GPU, so they are not listed.
google_test() {
  "$@" --gtest_brief=1 | grep -vE 'backend_test.h:[0-9]+: Skipped$|^needs a GPU$'
}

# Arguments are CMake definitions. The install is editable, so Python changes need no rebuild.
build_voxaug() {
  local settings=(--config-settings=build-dir=build/release) definition
  for definition; do settings+=("--config-settings=cmake.define.$definition"); done
  CMAKE_GENERATOR=Ninja CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)} \
    "$venv/bin/python" -m pip install --verbose --no-build-isolation --no-deps \
    "${settings[@]}" --editable "$root" >"$venv/build.log" 2>&1 || {
    tail -n 60 "$venv/build.log" >&2
    say "The build failed; the whole log is $venv/build.log"
    return 1
  }
  grep -E -- '--   (CUDA|ITK|gzip|2D|cache):' "$venv/build.log" >&2
}

# Usage: build_sanitized FOLDER SANITIZERS "TARGETS" [CMAKE OPTIONS]
build_sanitized() {
  local targets
  read -ra targets <<<"$3"
  cmake -S "$root" -B "$1" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=None \
    -DVOXAUG_SANITIZE="$2" -DVOXAUG_TESTS=ON -DVOXAUG_CUDA=OFF "${@:4}"
  cmake --build "$1" --parallel "$(nproc)" --target "${targets[@]}" >"$1/build.log" || {
    tail -n 60 "$1/build.log" >&2
    return 1
  }
}
