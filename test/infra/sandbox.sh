# Sourced by a script that then calls:  sandbox "$@"
# Runs that script again in private mount, network, pid, cgroup, uts and ipc namespaces, under a fresh child of each
# cgroup that the caller is in. Inside, $W is a scratch directory. Every process ends with the script, and nothing
# that it mounts, or writes to /etc, /run or /var/lib, reaches the machine. Needs root and cgroup v1 (hybrid).

NODE_IP=192.0.2.1 # On a bridge inside the namespace; no route leads out.

require() {
  local program
  for program in "$@"; do
    command -v "$program" >/dev/null || { echo "$0 needs $program" >&2; exit 2; }
  done
}

sandbox() {
  if [ -n "${SANDBOX_HIERARCHIES:-}" ]; then furnish_sandbox; return; fi
  [ "$(id -u)" = 0 ] || { echo "$0 needs root" >&2; exit 2; }
  [ -d /sys/fs/cgroup/memory ] || { echo "$0 needs cgroup v1" >&2; exit 2; }
  require unshare ip

  local controllers path parent file name hierarchies= kept=() status=0
  W=$(mktemp -d -t fairlead-infra.XXXXXX)
  CGROUPS=()
  trap remove_sandbox EXIT
  trap 'exit 130' INT TERM
  while IFS=: read -r _ controllers path; do
    parent=${controllers#name=}
    parent=/sys/fs/cgroup/${parent:-unified}${path%/}
    mkdir "$parent/fairlead-sandbox-$$"
    CGROUPS+=("$parent/fairlead-sandbox-$$")
    hierarchies+=" ${controllers:-unified}"
    if [ "$controllers" = cpuset ]; then
      for file in cpuset.cpus cpuset.mems; do cat "$parent/$file" >"$parent/fairlead-sandbox-$$/$file"; done
    fi
  done </proc/self/cgroup
  for name in $(compgen -e); do
    case $name in PATH | CI | NO_COLOR | FAIRLEAD_*) kept+=("$name=${!name}") ;; esac
  done

  (
    for path in "${CGROUPS[@]}"; do echo $BASHPID >"$path/cgroup.procs"; done
    exec env -i "${kept[@]}" HOME="$W/home" W="$W" SANDBOX_HIERARCHIES="$hierarchies" \
      unshare --mount --net --pid --cgroup --uts --ipc --fork --kill-child --mount-proc bash "$(realpath "$0")" "$@"
  ) &
  SANDBOX_PID=$!
  wait $SANDBOX_PID || status=$?
  SANDBOX_PID=
  exit $status
}

# When the namespace's first process ends, the kernel ends all the others, which takes a moment.
remove_sandbox() {
  local cgroup deadline=$((SECONDS + 20))
  [ -z "${SANDBOX_PID:-}" ] || kill -KILL "$SANDBOX_PID" 2>/dev/null || true
  for cgroup in "${CGROUPS[@]}"; do
    until find "$cgroup" -depth -type d -exec rmdir {} + 2>/dev/null || ((SECONDS > deadline)); do sleep 0.1; done
  done
  rm -rf --one-file-system "$W"
}

furnish_sandbox() {
  [ $$ = 1 ] || { echo "$0 is not in the sandbox" >&2; exit 2; }
  local hierarchy directory
  mkdir "$HOME"
  hostname node1
  ip link set lo up
  ip link add fl0 type bridge
  ip address add $NODE_IP/24 dev fl0
  ip link set fl0 up

  # Mounted afresh, each hierarchy has the sandbox's own cgroup as its root.
  umount -R /sys/fs/cgroup
  mount -t sysfs sysfs /sys
  mount -o remount,bind,ro /sys
  mount -t tmpfs tmpfs /sys/fs/cgroup
  for hierarchy in $SANDBOX_HIERARCHIES; do
    directory=/sys/fs/cgroup/${hierarchy#name=}
    mkdir "$directory"
    case $hierarchy in
      unified) mount -t cgroup2 cgroup2 "$directory" ;;
      name=*) mount -t cgroup -o "none,$hierarchy" cgroup "$directory" ;;
      *) mount -t cgroup -o "$hierarchy" cgroup "$directory" ;;
    esac
  done

  # Machine-wide sysctls become read-only. The network's belong to the namespace and stay writable.
  mount --bind /proc/sys /proc/sys
  mount --bind /proc/sys/net /proc/sys/net
  mount -o remount,bind,ro /proc/sys

  cp -a /etc "$W/etc"
  mount --bind "$W/etc" /etc
  rm -f /etc/hosts /etc/resolv.conf
  echo "127.0.0.1 localhost node1" >/etc/hosts
  echo "nameserver 127.0.0.1" >/etc/resolv.conf
  for directory in /run /var/log /var/lib /var/cache; do mount -t tmpfs -o mode=755 tmpfs $directory; done
  mount -t tmpfs -o mode=1777 tmpfs /dev/shm
}
