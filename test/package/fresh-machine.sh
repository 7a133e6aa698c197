#!/usr/bin/env bash
# fresh-machine.sh CCACHE_DIR NPM_REGISTRY
# Tries the packages, and then the README's two commands, each in a pristine minimal Debian 12 tree. A tree that
# compiles borrows GCC, CMake and Node.js from this machine's /opt and /usr/local.
# `./dev test-fresh` runs it as root, in namespaces that take every mount and process with them.
set -euo pipefail
compiler_cache=$1 npm_registry=$2 checkout=$PWD
work=$(mktemp -d /var/tmp/holdfast-fresh-XXXXXX)
tree=$work/tree
umask 022

discard_tree() {
  ! mountpoint -q "$tree" || umount --recursive --lazy "$tree"
  rm -rf --one-file-system "$tree"
}
trap 'discard_tree && rm -rf --one-file-system "$work"' EXIT

step() { printf '\n== %s\n' "$*"; }

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

inside() {
  chroot "$tree" env -i HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin DEBIAN_FRONTEND=noninteractive "$@" </dev/null
}

# With the checkout's path and locale, so that this machine's compiler cache serves the clone.
as_user() {
  inside runuser -u newcomer -- env -C "$checkout" PATH=/usr/local/bin:/usr/bin:/bin npm_config_registry="$npm_registry" \
    LANG="${LANG:-}" NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt \
    CCACHE_DIR=/var/cache/compiler CCACHE_READONLY=1 CCACHE_NOSTATS=1 CCACHE_TEMPDIR=/tmp "$@"
}

install_inside() {
  inside apt-get install -y -qq --no-install-recommends "$@" >"$work/apt.log" 2>&1 || fail "$(tail "$work/apt.log")"
}

# says STATUS PATTERN COMMAND...
says() {
  local wanted=$1 pattern=$2 output status=0
  shift 2
  output=$("$@" 2>&1) || status=$?
  [[ $status == "$wanted" && $output =~ $pattern ]] || fail "$* exited with $status, and said: $output"
  echo "${BASH_REMATCH[0]}"
}

# without FILE COMMAND...
without() {
  local file=$tree$1
  shift
  mv "$file" "$file.away"
  "$@"
  mv "$file.away" "$file"
}

# Debian's own sources among this machine's, and its way to reach them.
bootstrap() {
  local sources mirror
  # shellcheck disable=SC2016
  sources=$(apt-get indextargets --format 'deb $(REPO_URI) $(CODENAME) main' 'Origin: Debian' | sort -u)
  mirror=$(awk '$3 == "bookworm" { print $2; exit }' <<<"$sources")
  [[ $mirror ]] || fail "apt has no source for Debian 12 (bookworm); run apt-get update"
  local proxy=
  eval "$(apt-config shell proxy Acquire::http::Proxy)"
  http_proxy=${proxy:-${http_proxy:-}} debootstrap --variant=minbase bookworm "$work/pristine" "$mirror" \
    >"$work/debootstrap.log" || fail "$(tail "$work/debootstrap.log")"
  echo "$sources" >"$work/pristine/etc/apt/sources.list"
  apt-config dump | sed -n '/^Acquire::.*Proxy/p' >"$work/pristine/etc/apt/apt.conf.d/proxy"
  cp -rT /etc/apt/preferences.d "$work/pristine/etc/apt/preferences.d"
  echo "127.0.0.1 localhost $HOSTNAME" >"$work/pristine/etc/hosts"
  echo force-unsafe-io >"$work/pristine/etc/dpkg/dpkg.cfg.d/scratch"
  [[ ! -d /usr/local/share/ca-certificates ]] || cp -r /usr/local/share/ca-certificates "$work/pristine/usr/local/share/"
  chroot "$work/pristine" apt-get update -qq
}

new_tree() {
  discard_tree
  cp -a "$work/pristine" "$tree"
  mount --bind "$tree" "$tree"
  mount -t proc proc "$tree/proc"
}

lend_toolchain() {
  local folder
  for folder in /opt /usr/local; do mount --bind -o ro "$folder" "$tree$folder"; done
  cp /etc/ld.so.conf.d/* "$tree/etc/ld.so.conf.d/"
  inside ldconfig
}

try_packages() {
  step "The package, with only its declared dependencies"
  new_tree
  cp build/release/holdfast*.deb "$tree/tmp/"
  local runtime development
  runtime=$(basename build/release/holdfast_*.deb) development=$(basename build/release/holdfast-dev_*.deb)
  install_inside "/tmp/$runtime"
  says 0 'Times the command ran: 1' inside holdfast demo
  says 0 'ok +machine' inside holdfast doctor --offline

  step "What is missing is named"
  says 1 'needs systemd' inside holdfast gateway install
  without /usr/bin/holdfast-runner says 1 'cannot start /usr/bin/holdfast-runner' inside holdfast demo
  without /usr/bin/holdfast-tether says 1 '/usr/bin/holdfast-tether' inside holdfast doctor --offline
  without "$(inside dpkg -L libjavascriptcoregtk-4.1-0 | grep '\.so\.0$')" \
    says 1 'libjavascriptcoregtk-4.1.so.0' inside holdfast doctor --offline
  without /etc/ssl/certs/ca-certificates.crt says 0 'install ca-certificates' inside holdfast doctor --offline
  without /usr/bin/bash says 0 'install bash' inside holdfast doctor --offline
  without /usr/bin/bash says 0 'Times the command ran: 1' inside holdfast demo
  echo '{ agents: { defaults: { userTimezone: "Europe/Berlin" } } }' >"$tree/tmp/zone.json"
  says 0 'accepts' inside holdfast gateway check --config /tmp/zone.json
  without /usr/share/zoneinfo says 78 'tzdata' inside holdfast gateway check --config /tmp/zone.json

  step "The SDK's examples, with only its declared dependencies"
  install_inside "/tmp/$development"
  lend_toolchain
  inside cmake -S /usr/share/holdfast/examples -B /tmp/examples --log-level=WARNING
  inside cmake --build /tmp/examples --parallel "$(nproc)"
  inside ctest --test-dir /tmp/examples --no-tests=error
  echo '{ plugins: { entries: { notes: { path: "/tmp/examples/notes.so" } } } }' >"$tree/tmp/plugin.json"
  says 0 'accepts' inside holdfast gateway check --config /tmp/plugin.json
}

try_readme() {
  step "The README's two commands, as a user who is not root"
  new_tree
  # The checkout may belong to the user who ran sudo.
  git -c advice.detachedHead=false clone -q --upload-pack="git -c safe.directory='*' upload-pack" \
    "file://$checkout" "$tree$checkout"
  inside useradd --create-home newcomer
  inside chown -R newcomer: "$checkout"
  inside chmod a+x /root
  mkdir -p "$tree/var/cache/compiler"
  mount --bind -o ro "$compiler_cache" "$tree/var/cache/compiler"

  says 1 'needs GCC 16 .*, CMake 4\.4 .*, Node\.js 26 .*' as_user ./dev build
  lend_toolchain
  says 1 'so is sudo\. As root, run: .* libcaf-dev' as_user ./dev build
  install_inside sudo
  says 1 'sudo refused' as_user setsid --wait ./dev build
  echo 'newcomer ALL=(ALL) NOPASSWD: ALL' >"$tree/etc/sudoers.d/newcomer"
  as_user ./dev build
  says 0 'Times the command ran: 1' as_user build/release/holdfast demo
}

step "Making a minimal Debian 12 tree"
bootstrap
try_packages
try_readme
step "Passed"
