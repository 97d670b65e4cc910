# try-paths FOLDER PATH... runs in a pod, and prints whether each file below the folder can be opened to read and to write.
root=$1
shift
for path; do
	read=deny write=deny
	(: <"$root$path") 2>/dev/null && read=allow
	(: >>"$root$path") 2>/dev/null && write=allow
	printf '%s\t%s\n' $read $write
done
