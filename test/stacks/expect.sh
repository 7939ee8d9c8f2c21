# shellcheck shell=bash disable=SC2034 # the scripts that source this exit with `status`

status=0
# expect NAME LINES COMMAND...: the command prints these lines, in any order. The result is a line of
# GoogleTest's, for the test NAME of $suite.
expect() {
    local printed errors
    errors=$(mktemp)
    printed=$("${@:3}" 2>"$errors" | sort | xargs)
    if [[ $printed == "$2" ]]; then
        echo "[       OK ] ${suite:?}.$1 (0 ms)"
    else
        echo "${*:3}: expected '$2', got '$printed'" && cat "$errors"
        echo "[  FAILED  ] $suite.$1 (0 ms)"
        status=1
    fi
    rm "$errors"
}
