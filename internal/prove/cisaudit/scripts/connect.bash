# Runs in a pod. Prints whether the address $1 answers within $2 seconds. Nothing listens there, so the answer is a reset.
complaint=$(timeout "$2" bash -c ': <"/dev/tcp/$0/9"' "$1" 2>&1)
case $?:$complaint in
124:*) echo silent ;;
*"Connection refused"*) echo answered ;;
*)
	echo "$complaint" >&2
	exit 1
	;;
esac
