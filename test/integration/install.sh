#!/usr/bin/env bash
# install.sh PEER...: installs each peer into build/integration/PEER from the manifests in test/integration/PEER,
# unless it was already installed from the same manifests.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."

# create_conda_environment MANIFEST_DIRECTORY PREFIX
create_conda_environment() {
  if ! command -v micromamba >/dev/null; then
    echo "$0: micromamba is not on PATH. Install it, then run this again: $1/environment.yml needs it." >&2
    exit 69
  fi
  micromamba create --quiet --yes --prefix "$2" --file "$1/environment.yml"
}

# create_virtual_environment MANIFEST_DIRECTORY PREFIX
create_virtual_environment() {
  python3 -m venv "$2"
  "$2/bin/pip" install --quiet --requirement "$1/requirements.txt"
}

for peer in "$@"; do
  manifests=test/integration/$peer
  prefix=$PWD/build/integration/$peer
  # Installed scripts contain the prefix, so a checkout that has moved installs again.
  checksum=$({ echo "$prefix" && cat "$manifests"/*; } | sha256sum)
  [[ ! -e $prefix/.installed || $(<"$prefix/.installed") != "$checksum" ]] || continue
  echo "Installing $peer" >&2
  rm -rf "$prefix"
  case $peer in
  llama-cpp) create_conda_environment "$manifests" "$prefix" ;;
  model)
    create_virtual_environment "$manifests" "$prefix"
    # The client raises OverflowError if the environment sets a timeout above 2^31 ms.
    HF_HUB_ETAG_TIMEOUT=600 \
      "$prefix/bin/python" "$manifests/convert.py" HuggingFaceTB/SmolLM2-135M-Instruct "$prefix/model.gguf"
    ;;
  open-webui)
    create_conda_environment "$manifests" "$prefix"
    "$prefix/bin/uv" pip install --quiet --python "$prefix/bin/python" \
      --requirements "$manifests/requirements.txt" --excludes "$manifests/excludes.txt"
    ;;
  openai-python) create_virtual_environment "$manifests" "$prefix" ;;
  *) echo "$0: unknown peer $peer" >&2 && exit 64 ;;
  esac
  echo "$checksum" >"$prefix/.installed"
done
