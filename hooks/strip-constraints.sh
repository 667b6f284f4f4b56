#!/bin/sh
# A raydepsets pre-hook: writes a copy of the constraints without the overridden and repinned
# packages. It takes the arguments of `pins strip`:
#
#   pre_hooks:
#     - hooks/strip-constraints.sh base-pins.txt --overrides overrides/cpu.txt -o build/constraints.txt
#
# Keep this file's name: `pins check` and `pins bump` know the hook by it.
set -eu

if command -v pins >/dev/null 2>&1; then
  exec pins strip "$@"
fi
if "${PYTHON:-python3}" -c 'import engine_pins' 2>/dev/null; then
  exec "${PYTHON:-python3}" -m engine_pins strip "$@"
fi
echo "strip-constraints.sh: pins is not on the PATH; install engine-pins, or set PYTHON" >&2
exit 2
