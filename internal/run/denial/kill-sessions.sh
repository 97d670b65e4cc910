# Runs on a node. Kills every process of the audit sessions that are its arguments.
for process in /proc/[0-9]*; do
	session=
	{ read -r session <"$process/sessionid"; } 2>/dev/null
	case " $* " in *" ${session:-none} "*) kill -KILL "${process#/proc/}" 2>/dev/null ;; esac
done
exit 0
