# shellcheck shell=bash
# For .ci/run and `./dev release` to source, from the top folder. It runs stages and adds up their counts.

passed=0 failed=0 skipped=0
stage_logs=$(mktemp -d)
trap 'rm -rf "$stage_logs"' EXIT

# is_expected STAGE NAME
is_expected() {
    local stages pattern reason
    while read -r stages pattern reason; do
        # shellcheck disable=SC2053 # it is a pattern
        [[ ,$stages, == *,"$1",* && $2 == $pattern && -n $reason ]] && return
    done <test/expected-skips
    return 1
}

# judge_skips STAGE LOG COUNT: a skip fails unless the log names it and test/expected-skips allows it.
judge_skips() {
    local name unnamed=$3
    while read -r name; do
        unnamed=$((unnamed - 1))
        if is_expected "$1" "$name"; then
            skipped=$((skipped + 1))
        else
            echo "   this skip is not in test/expected-skips: $name"
            failed=$((failed + 1))
        fi
    done < <(sed -n 's/^\[  SKIPPED \] \(.*\) ([0-9]* ms)$/\1/p' "$2")
    ((unnamed > 0)) || return 0
    echo "   skips without a name, which test/expected-skips cannot allow: $unnamed"
    failed=$((failed + unnamed))
}

# stage COMMAND NAME [ARGS]: if its last line is "N passed, N failed", those count. Else it counts as one.
stage() {
    local status started=$SECONDS log=$stage_logs/stage failures=0 skips=0
    local counts='([0-9]+) passed, ([0-9]+) failed(, ([0-9]+) skipped)?$'
    echo "== $*"
    "$@" 2>&1 | tee "$log" | sed 's/^/   /'
    status=${PIPESTATUS[0]}
    if [[ $(tail -n 1 "$log") =~ $counts ]]; then
        passed=$((passed + BASH_REMATCH[1])) failures=${BASH_REMATCH[2]} skips=${BASH_REMATCH[4]:-0}
    elif ((status == 0)); then
        passed=$((passed + 1))
    fi
    failed=$((failed + (status != 0 && failures == 0 ? 1 : failures)))
    judge_skips "$2" "$log" "$skips"
    echo "== $*: exit $status after $((SECONDS - started)) s"
}

finish() {
    echo "== all: $SECONDS s"
    ((skipped == 0)) || echo "$skipped skipped, as test/expected-skips allows"
    echo "$passed passed, $failed failed"
    ((failed == 0))
}
