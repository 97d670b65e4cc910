# What all parts of the sandbox share.

cache=$(realpath --canonicalize-missing "${GAUNTLET_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/gauntlet}/sandbox")

say() {
  echo "sandbox: $*" >&2
}

# As with env and docker run, 125 tells the sandbox's own failure from the command's.
fail() {
  say "$@"
  exit 125
}

# Prints a short name for its input.
fingerprint() {
  sha256sum | cut -c1-12
}

# cached FOLDER COMMAND... has the command fill the folder, whole or not at all, and once however many ask.
cached() {
  local folder=$1 lock
  shift
  [[ -d $folder ]] && return
  mkdir -p "${folder%/*}"
  exec {lock}>"$folder.lock"
  flock --nonblock $lock || { say "waiting for another sandbox to make $folder" && flock $lock; }
  if [[ ! -d $folder ]]; then
    rm -rf "$folder.partial"
    mkdir "$folder.partial"
    "$@" "$folder.partial"
    mv "$folder.partial" "$folder"
  fi
  exec {lock}>&-
}
