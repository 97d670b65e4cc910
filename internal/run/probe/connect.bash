# Runs in a pod. Joins its standard input and output to the port $2 of the host $1.
exec 3<>"/dev/tcp/$1/$2" || exit
cat <&0 >&3 2>/dev/null &
exec cat <&3
