# make-paths PATH... runs on a node. It makes the files that are missing, and prints the type of each.
set -eu
mkdir -p "${@%/*}"
for path; do
	[[ -e $path ]] || : >"$path"
done
restorecon -F "$@" >&2
stat --format=%C "$@" | cut -d : -f 3
