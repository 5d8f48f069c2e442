# shellcheck shell=bash
# The Debian packages that covey is built with, and how the scripts install them. Source this file.

build_packages=(
  cmake
  g++
  make
  ninja-build
  pkgconf
  libbenchmark-dev
  libboost-context-dev
  libcli11-dev
  libeigen3-dev
  libfmt-dev
  libgmock-dev
  libgtest-dev
  libhwy-dev
  libjpeg-dev
  libopenmpi-dev
  libpng-dev
  libpugixml-dev
  libtiff-dev
  libtomlplusplus-dev
  libutf8proc-dev
  libxxhash-dev
  libyaml-dev
  nlohmann-json3-dev
  openmpi-bin
  zlib1g-dev
)

# What CPack finds a .deb's dependencies with.
# shellcheck disable=SC2034
packaging_packages=(dpkg-dev file)

has_apt() { command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; }

is_installed() {
  [[ $(dpkg-query --show --showformat='${db:Status-Abbrev}' "$1" 2>/dev/null) == *[ih]i* ]]
}

# apt_get ARGUMENT...: as root, and with no questions but sudo's.
apt_get() {
  local command=(env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@")
  if ((EUID != 0)); then command=(sudo "${command[@]}"); fi
  "${command[@]}" </dev/null >&2
}

# install_packages PACKAGE...: installs those that are missing. If it cannot, it says what to do.
install_packages() {
  if ! has_apt; then
    echo "This system has no apt, so nothing is installed for you. By their Debian names, you need:"
    echo "  $*"
    return 1
  fi

  local package missing=()
  for package in "$@"; do
    is_installed "$package" || missing+=("$package")
  done
  if ((${#missing[@]} == 0)); then return 0; fi

  echo "Installing missing packages: ${missing[*]}"
  if ((EUID != 0)) && ! { command -v sudo >/dev/null && sudo true; }; then
    echo "That takes root, and sudo is not available to you. Ask an administrator to run:"
  else
    # One unreachable source fails the update, though the packages may come from another.
    apt_get update || true
    if apt_get install --yes --no-install-recommends "${missing[@]}"; then return 0; fi
    echo "apt could not install them. Once the cause above is fixed, run as root:"
  fi
  echo "  apt-get update && apt-get install ${missing[*]}"
  return 1
} >&2

# Goes on if it cannot install, since the libraries may come from elsewhere. CMake will tell.
install_build_packages() {
  install_packages "${build_packages[@]}" || echo "Trying with what is there." >&2
}

# install_numpy CHECKOUT: for the test of the Python example, which looks in the same places.
install_numpy() {
  local python
  for python in "$1/.venv/bin/python" python3 /usr/bin/python3; do
    if "$python" -c 'import numpy' 2>/dev/null; then return; fi
  done
  install_packages python3-numpy || echo "The Python example will not be tested." >&2
}
