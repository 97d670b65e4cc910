# noexec-mount FILE runs on a node. If the file is a program or a library, and its mount is noexec, it prints that mount.
[ -n "$(find "$1" -maxdepth 0 -type f '(' -perm /111 -o -name '*.so*' ')' 2>/dev/null)" ] || exit 0
findmnt --noheadings --output=OPTIONS --target "$1" | tail -n 1 | grep -qw noexec || exit 0
findmnt --noheadings --output=TARGET --target "$1" | tail -n 1
