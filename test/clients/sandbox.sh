# Sourced by the scripts that run real AWS clients.

# usage: conda_prefix NAME GIVEN_PREFIX PACKAGE...
# Prints GIVEN_PREFIX, or if that is empty a folder in the user's cache, where it first installs the packages.
conda_prefix() {
  local name=$1 given=$2 prefix
  shift 2
  if [ -n "$given" ]; then realpath "$given"; return; fi
  # Named after its packages, so that a changed list is installed afresh.
  prefix=${XDG_CACHE_HOME:-$HOME/.cache}/fairlead/$name-$(echo "$*" | cksum | cut -d' ' -f1)
  if [ ! -e "$prefix/.installed" ]; then
    command -v micromamba >/dev/null || { echo "$0 needs micromamba to install: $*" >&2; return 2; }
    echo "Installing $* in $prefix" >&2
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@" >&2 || return
    touch "$prefix/.installed"
  fi
  echo "$prefix"
}

# usage: require_programs PREFIX PROGRAM...
require_programs() {
  local program
  for program in "${@:2}"; do
    [ -x "$1/bin/$program" ] || { echo "$0 needs $1/bin/$program" >&2; exit 2; }
  done
}

# usage: vitest_offline PROJECT [VITEST_ARGUMENTS]
# Runs a project with only loopback, an empty home and none of the caller's AWS settings, so that a client that is
# pointed wrongly can reach no real account.
vitest_offline() {
  local name kept=() as_root=()
  for name in $(compgen -e); do
    case $name in PATH | CI | NO_COLOR | TMPDIR | FAIRLEAD_TEST_* | FAIRLEAD_DATASETS) kept+=("$name=${!name}") ;; esac
  done
  [ "$(id -u)" = 0 ] || as_root=(--map-root-user)
  EMPTY_HOME=$(mktemp -d -t fairlead-home.XXXXXX)
  trap 'rm -rf "$EMPTY_HOME"' EXIT
  env -i "${kept[@]}" HOME="$EMPTY_HOME" LANG=C.UTF-8 AWS_EC2_METADATA_DISABLED=true CHECKPOINT_DISABLE=1 \
    unshare --net "${as_root[@]}" \
    sh -c 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec node_modules/.bin/vitest run --project "$@"' sh "$@"
}
