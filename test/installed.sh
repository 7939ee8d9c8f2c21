#!/bin/sh
# Uses an installed fabtopo as a user would, from a folder of its own. `make installcheck` runs it.
# usage: installed.sh BINDIR LIBDIR SOURCE PROVIDERDIR [FLAG-OF-A-DEPENDENCY...]
set -eu
bindir=$1 libdir=$2 source=$(cd "$3" && pwd) providerdir=$4
shift 4
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export PKG_CONFIG_PATH="$libdir/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}"
export LD_LIBRARY_PATH="$libdir${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
flags=$(pkg-config --cflags --libs fabtopo)

chosen=
for flag; do
    case $flag in
    -I*) export C_INCLUDE_PATH="${flag#-I}" ;; # libfabric 2's own headers fail -pedantic
    -Wl,-rpath,*)                              # what --with-NAME=PATH chose is what gets loaded
        chosen=$chosen${flag#-Wl,-rpath,}:
        for file in "$libdir/fabtopo-helper/fabtopo-helper" "$libdir/fabtopo-helper/in-process.so"; do
            readelf -d "$file" | grep -E 'R(UN)?PATH' | grep -qF "${flag#-Wl,-rpath,}"
        done
        ;;
    esac
done

if ldd "$bindir/fabtopo" "$libdir/libfabtopo.so.1" | grep -E 'lib(hwloc|fabric|ibverbs)\.'; then
    echo "only the helper may link these"
    exit 1
fi

"$bindir/fabtopo" --sample mixed | diff "$source/test/golden/map-mixed.txt" -

# shellcheck disable=SC2086 # the compiler and the flags are lists of words
${CC:-cc} -std=c99 -pedantic -Wall -Werror "$source/examples/rails.c" $flags -o rails
./rails "$source/test/data/server.hwloc2.xml" | grep -q 'verbs domain mlx5_0, PIX, 252 Gb/s'

# A moved installation works, and with its own helper.
mkdir -p "moved$bindir" "moved$libdir"
cp "$bindir/fabtopo" "moved$bindir"
cp -R "$libdir/fabtopo-helper" "$libdir"/libfabtopo.so* "moved$libdir"
for program in "moved$bindir/fabtopo -i" "env LD_LIBRARY_PATH=moved$libdir:$LD_LIBRARY_PATH ./rails"; do
    cp "$libdir/fabtopo-helper/fabtopo-helper" "moved$libdir/fabtopo-helper"
    $program "$source/test/data/server.hwloc2.xml" | grep -q mlx5_0
    printf '#!/bin/sh\nexit 9\n' >"moved$libdir/fabtopo-helper/fabtopo-helper"
    $program "$source/test/data/server.hwloc2.xml" 2>&1 | grep -q 'exited with status 9'
    rm "moved$libdir/fabtopo-helper/fabtopo-helper"
    FABTOPO_LOG=warn $program "$source/test/data/server.hwloc2.xml" 2>&1 | grep -q 'its work was done in this one'
done

for header in "$(pkg-config --variable=includedir fabtopo)"/fabtopo/*; do
    echo "#include <fabtopo/${header##*/}>"
done >headers.cpp
echo 'int main() { return fabtopo_cxx::Topology().numa_nodes().empty(); }' >>headers.cpp
# shellcheck disable=SC2086
${CXX:-c++} -std=c++17 -Wall -Werror headers.cpp $flags -o headers
./headers

# shellcheck disable=SC2046,SC2086
${CC:-cc} -std=c99 -pedantic -Wall -Werror "$source"/examples/engine/*.c $flags \
    $(pkg-config --libs libfabric) -o stripe
FABTOPO_INCLUDE=lo timeout -s KILL 120 ./stripe 1 >stripe.out
grep -q 'writer: all 1048576 bytes' stripe.out

if command -v fi_info >/dev/null; then
    LD_LIBRARY_PATH=$chosen$LD_LIBRARY_PATH FI_PROVIDER_PATH=$providerdir fi_info -l |
        grep -c 'ofi_.*fabtopo:' | grep -qx 2
else
    echo "SKIP: loading the provider and the hook, since there is no fi_info"
fi

# The library exports what its header declares, each with a version, and nothing else.
grep -hv '^static inline' "$source"/include/fabtopo/*.h | grep -oE '\bfabtopo_[a-z_]+\(' | tr -d '(' | sort -u >declared
nm -D --defined-only "$libdir/libfabtopo.so.1" | awk '$2 != "A" { sub(/@@FABTOPO_.*/, "@", $3); print $3 }' |
    sort >exported
sed 's/$/@/' declared | sort | diff - exported
echo "the installed command, library and headers work"
