# shellcheck shell=bash

# unpack_packages FOLDER PACKAGE...: unpacks Debian's packages there, with the libraries that they
# need and that the system lacks. Nothing is installed, so no service is started or enabled.
unpack_packages() {
    local package folder=$1 archives=$1.archives
    local download=(apt-get -qq -o Debug::NoLocking=1 -o "Dir::Cache::archives=$archives"
        -o APT::Sandbox::User=root install --download-only --reinstall --no-install-recommends "${@:2}")
    rm -rf "$archives" "$folder.new"
    mkdir -p "$archives/partial"
    "${download[@]}" || { apt-get -qq update && "${download[@]}"; } || return
    for package in "$archives"/*.deb; do dpkg-deb -x "$package" "$folder.new" || return; done
    rm -r "$archives"
    mv "$folder.new" "$folder"
}
