#!/bin/bash
# Runs a command beside a Slurm cluster of one node, which exists only for that
# command. Needs root, iproute2, and Debian's slurmctld, slurmd and slurm-client.
#
#   with-slurm.sh COMMAND [arguments]
#
# The command finds the cluster through SLURM_CONF. The node claims 8 CPUs,
# whatever the machine has, and binds no task.
set -euo pipefail

if [[ $# -eq 0 ]]; then
  echo "usage: $0 COMMAND [arguments]" >&2
  exit 2
fi

# srun and its PMI plug-ins listen on every interface, whatever slurm.conf says.
# In a network namespace there is only loopback, and no other Slurm holds the ports.
if [[ $1 != --inside ]]; then
  if ! unshare --net --uts true; then
    echo "$0: cannot make a network namespace; that takes root" >&2
    exit 2
  fi
  exec unshare --net --uts "$0" --inside "$@"
fi
shift
PATH=$PATH:/usr/sbin:/sbin
ip link set lo up
# Slurm resolves no IPv4 name on a host whose only address is 127.0.0.1, and
# Open MPI 4 uses loopback only if there is no second address.
ip address flush dev lo
ip address add 127.0.0.2/8 dev lo
hostname localhost

# Not under TMPDIR: the path of a socket must be short, and munged wants it open to all.
dir=$(mktemp -d /tmp/tutti-slurm.XXXXXX)
chmod 755 "$dir"
export SLURM_CONF=$dir/slurm.conf
daemons=()
command=

# await SECONDS COMMAND... repeats a command until it succeeds.
await() {
  local deadline=$((SECONDS + $1))
  until "${@:2}" 2>/dev/null; do
    ((SECONDS < deadline)) || return 1
    sleep 0.1
  done
}
node_is_idle() { [[ $(sinfo --noheader --format %t) == idle ]]; }
has_ended() { ! kill -0 "$1"; }

clean_up() {
  set +e
  if [[ $command ]]; then
    kill "$command" && wait "$command"
  fi
  # Tasks would outlive the daemons.
  if [[ -e $dir/up ]]; then
    scancel --full --signal KILL --partition test
    await 10 node_is_idle
  fi
  for pid in "${daemons[@]}"; do
    kill "$pid" 2>/dev/null
    await 5 has_ended "$pid" || kill -KILL "$pid"
  done
  rm -rf "$dir"
}
trap clean_up EXIT
trap 'exit 130' INT TERM HUP

# start DAEMON... keeps a daemon as a child, so that its id is known, and out of the reach of a Ctrl-C.
start() {
  setsid "$@" >>"$dir/log" 2>&1 &
  daemons=("$!" "${daemons[@]}")
}

give_up() {
  echo "$0: $1 did not start:" >&2
  cat "$dir/log" >&2
  exit 2
}

mkdir "$dir/controller" "$dir/node"
cat >"$SLURM_CONF" <<END
ClusterName=tutti
SlurmctldHost=localhost(127.0.0.1)
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8
PartitionName=test Nodes=localhost Default=YES MaxTime=10
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
LaunchParameters=use_interactive_step
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MailProg=/bin/true
AuthInfo=socket=$dir/munge
StateSaveLocation=$dir/controller
SlurmctldPidFile=$dir/controller/pid
SlurmdSpoolDir=$dir/node
SlurmdPidFile=$dir/node/pid
END

mungekey --create --keyfile "$dir/key"
start munged --foreground --force --socket "$dir/munge" --key-file "$dir/key" --pid-file "$dir/munge.pid" --seed-file "$dir/seed"
await 10 test -S "$dir/munge" || give_up munged
start slurmctld -D
start slurmd -D
await 30 node_is_idle || give_up Slurm
touch "$dir/up"

"$@" <&0 &
command=$!
status=0
wait "$command" || status=$?
command=
exit "$status"
