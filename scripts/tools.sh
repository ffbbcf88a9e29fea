# shellcheck shell=bash
# Sourced by the scripts: says where the test tools are kept, and puts them on the PATH.
export PEERAGE_TOOLS=${PEERAGE_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/peerage-tools}
export PATH="$PEERAGE_TOOLS/python/bin:$PEERAGE_TOOLS/programs/bin:$PEERAGE_TOOLS/linters/bin:$PATH"
export PATH="$PEERAGE_TOOLS/zellij/bin:$PATH"
# The Rust that builds the component, and that type-checks for macOS.
export PEERAGE_RUST=1.96.0
