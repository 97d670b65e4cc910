# Runs on a node. Writes a tar of a few of its programs, and the libraries that they need, to standard output.
set -eu
umask 022
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
mkdir -p "$root/usr/bin"
ln -s usr/bin "$root/bin"

# "command -v" would name the shell's own test, true and echo.
locate() {
	for dir in /usr/bin /bin /usr/local/bin; do
		if [ -x "$dir/$1" ]; then
			echo "$dir/$1"
			return
		fi
	done
	echo "the node has no $1; use a node image with bash, coreutils and grep" >&2
	return 1
}

programs=
for name in sh bash cat chmod chown cp echo env false grep id ls mkdir rm sleep test timeout touch true; do
	programs="$programs $(locate "$name")"
done
# The program serve needs it, and most nodes have it.
[ ! -x /usr/bin/perl ] || programs="$programs /usr/bin/perl"
cp -L $programs "$root/usr/bin/"
# A library's line has its path before its address. ldd fails on a static program, which needs none.
command -v ldd >/dev/null || { echo "the node has no ldd; use a node image with it" >&2; exit 1; }
for library in $(ldd $programs 2>/dev/null | grep -o '/[^ ]* (0x' | cut -d ' ' -f 1 | sort -u); do
	mkdir -p "$root${library%/*}"
	cp -L "$library" "$root$library"
done
cd "$root"
tar -cf - *
