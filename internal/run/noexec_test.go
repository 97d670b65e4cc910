package run

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestOnlyTheFileThatCouldNotBeRunIsASuspectOfNoexec(t *testing.T) {
	for line, want := range map[string]string{
		"sh: 1: /work/app: Permission denied":                                                 "/work/app",
		"/entry.sh: line 4: ./open/app: Permission denied":                                    "./open/app",
		"bash: /work/start.sh: /bin/sh: bad interpreter: Permission denied":                   "/work/start.sh",
		`OCI runtime create failed: exec: "/work/app": permission denied: unknown`:            "/work/app",
		"fork/exec /plugins/a: permission denied":                                             "/plugins/a",
		"PermissionError: [Errno 13] Permission denied: '/work/app'":                          "/work/app",
		"java.lang.UnsatisfiedLinkError: /tmp/a.so: failed to map segment from shared object": "/tmp/a.so",
		"/work/start.sh: line 3: /etc/app.conf: Permission denied":                            "/etc/app.conf",
		"/work/start.sh: line 3: app.conf: Permission denied":                                 "",
		"cp: cannot create regular file '/work/app': Permission denied":                       "",
		"open /work/app: permission denied":                                                   "",
	} {
		NewWithT(t).Expect(unrunFile(line)).To(Equal(want), line)
	}
}
