#!/usr/bin/env bash
# Installs the official MCP SDKs under build/integration/mcp. It does nothing while the manifests are unchanged.
set -euo pipefail

source_directory=$(cd "$(dirname "$0")" && pwd)
output_directory=$source_directory/../../../build/integration/mcp
manifest_digest=$(cd "$source_directory" && sha256sum package.json package-lock.json requirements.txt)

mkdir -p "$output_directory"
cd "$output_directory"
if [[ -f installed && $(<installed) == "$manifest_digest" ]]; then exit 0; fi

rm -f installed
cp "$source_directory"/package{,-lock}.json .
npm ci --ignore-scripts --no-audit --no-fund
python3 -m venv --clear venv
venv/bin/python -m pip install --quiet --only-binary :all: --requirement "$source_directory/requirements.txt"
echo "$manifest_digest" >installed
