#!/usr/bin/env bash
# run.sh [FILTER]: installs the peers of the tests whose file name contains FILTER, and runs those tests against
# HOLDFAST_BINARY.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."
: "${HOLDFAST_BINARY:?set it to the path of the holdfast program}"

shopt -s nullglob
files=(test/integration/*"${1:-}"*.test.mjs)
if ((${#files[@]} == 0)); then
  echo "$0: no file name in test/integration/*.test.mjs contains \"${1:-}\"" >&2
  exit 64
fi

for file in "${files[@]}"; do
  case $(basename "$file" .test.mjs) in
  crash-recovery) test/integration/install.sh llama-cpp model openai-python ;;
  llama-cpp) test/integration/install.sh llama-cpp model ;;
  mcp) test/integration/mcp/install.sh ;;
  open-webui) test/integration/install.sh llama-cpp model open-webui ;;
  esac
done

# One file at a time, because the model is limited by the CPU.
exec node --test --test-concurrency=1 "${files[@]}"
