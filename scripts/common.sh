# Settings and helpers for the scripts in this folder. Source it; do not run it.
# shellcheck shell=bash disable=SC2034
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(realpath -m "${PITH_BUILD_DIR:-$root/build}")
cache=${PITH_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/pith}
python=$cache/venv/bin/python
cuda_toolkit=$cache/cuda # If scripts/setup nvcc has run.
demo_model=distilbert/distilbert-base-uncased-finetuned-sst-2-english

say() { printf '==> %s\n' "$*" >&2; }

fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

has_gpu() {
  [[ -e /dev/nvidiactl || -e /usr/lib/wsl/lib/libcuda.so.1 ]] || nvidia-smi -L &>/dev/null
}

[[ ${PITH_JOBS:-1} =~ ^[1-9][0-9]*$ ]] || fail "PITH_JOBS is '$PITH_JOBS'. Set it to 1 or more."

# PITH_JOBS, or one compiler per core, while each can have 2 GB, within a container's limits.
job_count() {
  if [[ -n ${PITH_JOBS:-} ]]; then
    echo "$PITH_JOBS"
    return
  fi
  local cores bytes limit quota period
  cores=$(nproc)
  bytes=$(($(awk '/^MemTotal/ {print $2}' /proc/meminfo) * 1024))
  limit=$(cat /sys/fs/cgroup/memory.max 2>/dev/null || echo max)
  [[ $limit == max ]] || bytes=$((limit < bytes ? limit : bytes))
  read -r quota period < <(cat /sys/fs/cgroup/cpu.max 2>/dev/null || echo max)
  [[ $quota == max ]] || cores=$((quota < cores * period ? (quota + period - 1) / period : cores))
  local by_memory=$((bytes / 2000000000))
  echo $((by_memory < 1 ? 1 : by_memory < cores ? by_memory : cores))
}

# The folder of the torch package that the given Python would import, if there is one.
torch_dir_of() {
  "$1" -c 'import importlib.util as u; print(u.find_spec("torch").submodule_search_locations[0])' \
    2>/dev/null
}

# announce_model HUB_ID SIZE: says that it will be downloaded, unless it is in the Hub's cache.
announce_model() {
  local hub=${HF_HUB_CACHE:-${HF_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/huggingface}/hub}
  [[ -d $hub/models--${1//\//--}/snapshots ]] || say "Will download $1 ($2) into $hub"
}

# start_server FLAGS...: starts pith-server on free loopback ports and waits until it is ready. Sets
# $address, or fails if it did not start. The server is stopped when the script exits.
start_server() {
  local ready
  exec {server_output}< <(exec "$build/bin/pith-server" --listen 127.0.0.1:0 \
    --metrics_listen 127.0.0.1:0 "$@")
  server_pid=$!
  trap 'kill "$server_pid" 2>/dev/null && wait "$server_pid" || true' EXIT
  read -r _ ready _ <&"$server_output" || return 1
  address=${ready#grpc=}
}
