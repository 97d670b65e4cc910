# noexec-mount FILE UID runs on a node. If the file is a library, or a program that the user may run, and its mount is noexec, it prints that mount.
# With no UID, or root's, any program counts.
owner=${2:-0}
[ "$owner" != 0 ] || owner=$(stat --format=%u "$1" 2>/dev/null) || exit 0
[ -n "$(find "$1" -maxdepth 0 -type f '(' -perm /011 -o -perm -100 -uid "$owner" -o -name '*.so*' ')' 2>/dev/null)" ] || exit 0
findmnt --noheadings --output=OPTIONS --target "$1" | tail -n 1 | grep -qw noexec || exit 0
findmnt --noheadings --output=TARGET --target "$1" | tail -n 1
