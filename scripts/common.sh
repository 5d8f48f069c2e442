# shellcheck shell=bash
# How the scripts configure, build and test a CMake folder. Source this file.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/packages.sh
source "$root/scripts/packages.sh"

# CMake looks for nvcc in CUDA_PATH, on the PATH and in /usr/local/cuda.
if [[ -n ${CUDA_HOME:-} ]]; then export CUDA_PATH=${CUDA_PATH:-$CUDA_HOME}; fi

# The cores that this process may use, by affinity and cgroup quota.
core_count() {
  local cores quota period
  cores=$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
  if read -r quota period 2>/dev/null </sys/fs/cgroup/cpu.max && [[ $quota != max ]]; then
    quota=$(((quota + period - 1) / period))
    if ((quota < cores)); then cores=$quota; fi
  fi
  echo "$cores"
}

# Free memory in MiB, within the cgroup's limit; nothing where the system does not tell.
free_memory() {
  local free limit
  free=$(awk '/^MemAvailable:/ { print int($2 / 1024) }' /proc/meminfo 2>/dev/null) || return 0
  if read -r limit 2>/dev/null </sys/fs/cgroup/memory.max && [[ $limit != max ]]; then
    if ((limit >> 20 < free)); then free=$((limit >> 20)); fi
  fi
  echo "$free"
}

# A job for each core, as far as memory allows. CMAKE_BUILD_PARALLEL_LEVEL overrides it.
job_count() {
  local jobs free mib_per_job=1500
  jobs=$(core_count)
  free=$(free_memory)
  if [[ -n $free ]] && ((free / mib_per_job < jobs)); then jobs=$((free / mib_per_job)); fi
  echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$((jobs > 0 ? jobs : 1))}"
}

# configure FOLDER [CMAKE_OPTION...]. A folder that is already configured keeps its generator.
configure() {
  local folder=$1
  shift
  if [[ ! -f $folder/CMakeCache.txt && ! ${CMAKE_GENERATOR:-} ]] && hash ninja 2>/dev/null; then
    set -- -G Ninja "$@"
  fi
  if ! cmake -S "$root" -B "$folder" --log-level=NOTICE "$@"; then
    echo "CMake could not configure $folder. covey needs CMake 3.25, a C++20 compiler, and the"
    echo "libraries in cmake/dependencies.cmake. On Debian 12 those are:"
    echo "  ${build_packages[*]}"
    return 1
  fi
} >&2

# cached FOLDER NAME: the value of a CMake variable, or nothing.
cached() { sed -n "s/^$2:[A-Z]*=//p" "$1/CMakeCache.txt" 2>/dev/null || true; }

# has_cuda FOLDER: whether it is configured to build the CUDA back end.
has_cuda() { grep -qs covey_cuda_device "$1/compile_commands.json"; }

# The architectures of this machine's GPUs, such as "80;90". With none, 90 is as good as any.
present_architectures() {
  local found
  found=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null |
    awk -F. '/^[0-9]+\.[0-9]$/ && $1 * 10 + $2 >= 75 { print $1 $2 }' | sort -un |
    paste -sd ';') || true
  echo "${found:-90}"
}

# configure_for FOLDER ARCHITECTURES [CMAKE_OPTION...]. With -D, CMake would warn if it has no nvcc.
configure_for() {
  mkdir -p "$1"
  echo "set(CMAKE_CUDA_ARCHITECTURES \"$2\" CACHE STRING \"\" FORCE)" >"$1/architectures.cmake"
  configure "$1" -C "$1/architectures.cmake" "${@:3}"
}

# is_narrowed FOLDER: whether its architectures are a script's shortcut, and not the user's choice.
is_narrowed() {
  [[ -f $1/narrowed && $(<"$1/narrowed") == "$(cached "$1" CMAKE_CUDA_ARCHITECTURES)" ]]
}

# configure_narrowed FOLDER ARCHITECTURES [CMAKE_OPTION...]: a choice that configure_for_all undoes.
configure_narrowed() {
  mkdir -p "$1"
  echo "$2" >"$1/narrowed"
  configure_for "$@"
}

# configure_for_all FOLDER [CMAKE_OPTION...]: for every architecture, unless the user chose some.
# CMake itself reads CUDAARCHS only the first time.
configure_for_all() {
  local undo=()
  if is_narrowed "$1"; then undo=(-UCMAKE_CUDA_ARCHITECTURES); fi
  rm -f "$1/narrowed"
  if [[ -n ${CUDAARCHS:-} ]]; then
    configure_for "$1" "$CUDAARCHS" "${@:2}"
  else
    configure "$1" "${undo[@]}" "${@:2}"
  fi
}

# configure_for_this_machine FOLDER: for its GPUs alone, unless architectures were chosen before.
configure_for_this_machine() {
  if [[ -n ${CUDAARCHS:-} ]]; then
    configure_for "$1" "$CUDAARCHS"
  elif is_narrowed "$1" || [[ -z $(cached "$1" CMAKE_CUDA_ARCHITECTURES) ]]; then
    configure_narrowed "$1" "$(present_architectures)"
  else
    configure "$1"
  fi
}

# describe_cuda FOLDER: what it builds for the GPU, and how to add what it lacks.
describe_cuda() {
  if has_cuda "$1"; then
    echo "Building for the CPU, and for CUDA architectures $(cached "$1" CMAKE_CUDA_ARCHITECTURES)."
    if is_narrowed "$1"; then echo "scripts/build adds the other architectures."; fi
    if ! grep -q COVEY_HAS_CUDNN "$1/compile_commands.json"; then
      echo "Without cuDNN, covey's own kernels serve wide layers too. To add it, install cuDNN 9.8"
      echo "or a later 9, and run scripts/build -DCOVEY_CUDNN_INCLUDE=FOLDER_OF_ITS_HEADERS."
    fi
  elif [[ $(cached "$1" COVEY_CUDA) != AUTO ]]; then
    echo "Building for the CPU alone, as asked. scripts/build -DCOVEY_CUDA=AUTO adds the GPU."
  else
    echo "Building for the CPU alone. To add the GPU, install NVIDIA's CUDA toolkit 12.8 or later,"
    echo "put its nvcc on the PATH or set CUDA_HOME, and run this again."
  fi
} >&2

# describe_mpi FOLDER: how to add it, if it is missing.
describe_mpi() {
  if grep -qs COVEY_MPI_NAME "$1/compile_commands.json"; then return; fi
  echo "Building without MPI, so a run keeps to one machine. To add it, put an mpicxx on the PATH"
  echo "and run scripts/build -DCOVEY_MPI=ON."
} >&2

# build FOLDER [TARGET...]
build() {
  local folder=$1
  shift
  cmake --build "$folder" --parallel "$(job_count)" --target "${@:-all}"
} >&2

# make_packages FOLDER OUT: the tarball, and where there is dpkg the .deb. OUT holds nothing else.
make_packages() {
  local generators=TGZ
  if command -v dpkg-shlibdeps >/dev/null; then generators+=";DEB"; fi
  build "$1" covey_installed &&
    rm -rf "$2" &&
    cpack --config "$1/CPackConfig.cmake" -G "$generators" -B "$(realpath -m "$2")" &&
    rm -rf "$2/_CPack_Packages"
} >&2

# run_tests FOLDER [CTEST_OPTION...]
run_tests() {
  ctest --test-dir "$1" --parallel "$(job_count)" --output-on-failure --no-tests=error \
    --timeout 600 "${@:2}"
}
