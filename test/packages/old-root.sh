# shellcheck shell=bash disable=SC2154 # the script that sources this sets root and host
# A root in $root that has glibc 2.28 and no other library.

# make_old_root TOOLCHAIN
make_old_root() {
    mkdir "$root"/{dev,proc,sys,lib64}
    ln -s lib64 "$root/lib"
    cp -L "$1/$host"/sysroot/lib64/{ld-linux*,lib{c,m,dl,pthread,rt}.so.?} "$1/lib/libgcc_s.so.1" "$root/lib64"
    unshare -rm mount --rbind /proc "$root/proc" || cannot_be_had "a mount namespace"
    in_old_root /lib64/libc.so.6 | has "version 2.28"
}

# in_old_root PROGRAM [ARGUMENT...]: as a user who is not root and has no privilege.
in_old_root() {
    # shellcheck disable=SC2016 # the inner shell expands them
    unshare -rm sh -c 'for folder in dev proc sys; do mount --rbind /$folder "$0/$folder" || exit; done
        exec unshare --map-user=1000 --map-group=1000 --root "$0" "$@"' "$root" "$@"
}
