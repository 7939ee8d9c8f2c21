# shellcheck shell=bash disable=SC2034 # the scripts that source this use the variables
# What the scripts that make and test the tarball and the wheel share.

machine=$(uname -m)
conda_platform=linux-${machine/x86_64/64}
host=$machine-conda-linux-gnu
portable_prefix=/opt/fabtopo # nothing that is installed depends on it

cannot_be_had() {
    echo "${0##*/}: $1 cannot be had" >&2
    exit 77
}

# lock FOLDER: waits while another script makes it, and keeps others waiting until this shell ends.
lock() {
    mkdir -p "${1%/*}"
    exec 9>"$1.lock"
    flock 9
}

# conda_environment FOLDER PACKAGE...: makes it unless it has just these. Gives 77 if it cannot.
conda_environment() (
    folder=$1
    shift
    lock "$folder"
    [[ ! -f $folder/packages || $(<"$folder/packages") != "$*" ]] || exit 0
    command -v micromamba >/dev/null || cannot_be_had "micromamba, which gets conda-forge's packages,"
    rm -rf "$folder"
    micromamba create -q -y --override-channels -c conda-forge -p "$folder" "$@" >&2 </dev/null ||
        cannot_be_had "conda-forge's $*"
    echo "$*" >"$folder/packages"
)

# get_toolchain FOLDER: the compiler for glibc 2.28, and the tools that make the wheel. libfabric
# keeps its old symbols, so what links with 1.15 loads with every later one.
get_toolchain() {
    conda_environment "$1" "gxx_impl_$conda_platform=14" "sysroot_$conda_platform=2.28" \
        libfabric=1.15 'rdma-core>=53' nlohmann_json cli11 patchelf \
        python=3.13 'cython>=3.1' 'setuptools>=77' pip wheel auditwheel
}

# conda_version ENVIRONMENT PACKAGE
conda_version() { basename "$1/conda-meta/$2"-[0-9]*.json | cut -c "$((${#2} + 2))-" | cut -d- -f1; }

# conda_notice ENVIRONMENT PACKAGE: prints its licences, which stay in the package cache.
conda_notice() {
    local cached
    cached=$(sed -n 's/^ *"source": "\(.*\)",\?$/\1/p' "$1/conda-meta/$2"-[0-9]*.json)
    find "$cached/info/licenses" -type f -exec cat {} +
}

# make_relocatable TOOLCHAIN RUN_PATH FILE...: strips them, and replaces the compiler's run path.
make_relocatable() {
    "$1/bin/$host-strip" --strip-unneeded "${@:3}"
    "$1/bin/patchelf" --remove-rpath "${@:3}"
    [[ -z $2 ]] || "$1/bin/patchelf" --set-rpath "$2" "${@:3}"
}
