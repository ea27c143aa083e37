#!/usr/bin/env bash
# Small CMake projects outside the checkout use the library: installed, and through FetchContent.
set -euo pipefail
source tests/deploy/common.sh

# usage: new_project NAME, with the lines that bring in Dicemill on standard input
new_project() {
  mkdir "$scratch/$1"
  cp examples/median/median.{cpp,toml} "$scratch/$1"
  cat >"$scratch/$1/CMakeLists.txt" <<EOF
cmake_minimum_required(VERSION 3.25)
project($1 LANGUAGES CXX)
$(cat)
add_executable(median median.cpp)
target_link_libraries(median PRIVATE dicemill::dicemill)
EOF
}

configure() { cmake -G Ninja -S "$scratch/$1" -B "$scratch/$1/build" --log-level=WARNING "${@:2}"; }

# Only the project's own target is built, so all that it needs to run must come with it.
build_and_find_median() {
  cmake --build "$scratch/$1/build" --target median --parallel "$(nproc)" >"$scratch/$1/log" ||
    fail "$1 does not build: $(tail -n 40 "$scratch/$1/log")"
  (cd "$scratch/$1" && env -u DICEMILL_FARM timeout 300 build/median) | grep '^median '
}

step "against the installed library, moved after it was installed"
cmake --install build --prefix "$scratch/first" >/dev/null
mv "$scratch/first" "$scratch/prefix"
new_project installed <<<'find_package(dicemill 0.1 REQUIRED)'
configure installed -DCMAKE_PREFIX_PATH="$scratch/prefix"
installed=$(build_and_find_median installed)
echo "$installed"
awk '{ exit !($2 > 1.674 && $2 < 1.682) }' <<<"$installed" || fail "the median is 1.678"

step "through FetchContent, from a git repository of the working tree"
git init --quiet "$scratch/origin"
origin=(git --git-dir "$scratch/origin/.git" --work-tree . -c user.name=test -c user.email=test@localhost)
"${origin[@]}" add --all
"${origin[@]}" commit --quiet --no-gpg-sign --message "The working tree"
new_project fetched <<EOF
include(FetchContent)
enable_testing()
FetchContent_Declare(dicemill GIT_REPOSITORY file://$scratch/origin GIT_TAG $("${origin[@]}" rev-parse HEAD))
FetchContent_MakeAvailable(dicemill)
add_executable(bystander EXCLUDE_FROM_ALL median.cpp)
EOF
configure fetched
build=$scratch/fetched/build

step "the parent gets no flags, tests, install rules or targets of common names"
flags=$(ninja -C "$build" -t commands bystander | grep -e ' -c ' | grep -E ' -(W|f|std|O|D|I)' || true)
[[ -z $flags ]] || fail "a target that does not link the library got flags: $flags"
[[ ! -e $build/compile_commands.json ]] || fail "the parent got compile commands"
ctest --test-dir "$build" --show-only | grep -x 'Total Tests: 0' >/dev/null || fail "it got tests"
cmake --install "$build" --prefix "$scratch/parent" >/dev/null
[[ ! -e $scratch/parent ]] || fail "it got install rules"
targets=$(find "$build/_deps/dicemill-build" -name '*.dir' -printf '%f\n')
grep -qx dicemill.dir <<<"$targets" || fail "the program is not among the targets: $targets"
! grep -v '^dicemill' <<<"$targets" || fail "these targets' names may clash with the parent's"

step "building the whole product"
fetched=$(build_and_find_median fetched)
[[ $fetched == "$installed" ]] || fail "the two projects disagree: $fetched"
