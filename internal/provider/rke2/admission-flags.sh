# Prints the flag that names the admission file, of each API server on the node.
cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\000' '\n' | grep '^--admission-control-config-file='
