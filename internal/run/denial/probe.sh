# Runs in a pod. Prints its context, and each of its arguments that it can write.
read -r context </proc/self/attr/current
echo "$context"
for file; do
	(echo >"$file") && echo "wrote $file"
done
exit 0
