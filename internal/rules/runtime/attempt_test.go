package runtime_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/runtime"
)

func TestTheRemedyFollowsFromWhatTheProgramTried(t *testing.T) {
	pod := &corev1.PodSpec{Containers: []corev1.Container{{Name: "app", VolumeMounts: []corev1.VolumeMount{{MountPath: "/data"}}}}}
	for line, want := range map[string]string{
		`mkdir() "/var/cache/nginx/proxy_temp" failed (30: Read-only file system)`:                    "mount an emptyDir at /var/cache/nginx",
		`/entry.sh: line 4: /run/app/pid: Read-only file system`:                                      "mount an emptyDir at /run/app",
		`mkdir: cannot create directory '/cache': Permission denied`:                                  "mount an emptyDir at /cache",
		`[Errno 2] No usable temporary directory found in ['/tmp', '/srv/app']`:                       "mount an emptyDir at /tmp",
		`open /logs/a: Read-only file system at /usr/bin/tool line 3.`:                                "mount an emptyDir at /logs",
		`open /etc/passwd: read-only file system`:                                                     "",
		`open /proc/sys/net/core/somaxconn: read-only file system`:                                    "",
		`open /data/db: read-only file system`:                                                        "",
		`open /data/db: permission denied`:                                                            "set fsGroup to 65532",
		`open /database/key: permission denied`:                                                       "",
		`exec /data/tool: permission denied`:                                                          "",
		`2025/01/14 10:02:33 [emerg] 1#1: bind() to 0.0.0.0:80 failed (13: Permission denied)`:        "set the sysctl net.ipv4.ip_unprivileged_port_start to 80",
		`{"error":"open /db/x: read-only file system","file":"/src/cmd/main.go:42"}`:                  "mount an emptyDir at /db",
		`url=/hooks/a/b msg="mkdir /spool/a: permission denied" seed=/c/d`:                            "mount an emptyDir at /spool",
		`{"msg":"listen unix /run/app.sock: bind: permission denied","time":"2025-01-14T10:02:33Z"}`:  "mount an emptyDir at /run",
		`System.IO.IOException: Read-only file system : '/tmp/foo'`:                                   "mount an emptyDir at /tmp",
		`listen tcp :443: bind: permission denied`:                                                    "set the sysctl net.ipv4.ip_unprivileged_port_start to 443",
		`listen tcp :8443: bind: permission denied`:                                                   "",
		`chown: changing ownership of '.': Operation not permitted`:                                   "add the capability CHOWN",
		`error: failed switching to "redis": operation not permitted`:                                 "add the capabilities SETGID and SETUID",
		`ping: permission denied (are you root?)`:                                                     "add the capability NET_RAW",
		`iptables v1.8.7 (nf_tables): Could not fetch rule set: Permission denied (you must be root)`: "add the capability NET_ADMIN",
		`can't initialize iptables table 'nat': Permission denied (you must be root)`:                 "add the capabilities NET_ADMIN and NET_RAW",
		`java.nio.file.AccessDeniedException: /data/nodes`:                                            "set fsGroup to 65532",
		`java.nio.file.AccessDeniedException: data/nodes`:                                             "",
		"java.io.IOException: Read-only file system\nopen /tmp/a: read-only file system":              "mount an emptyDir at /tmp",
		`exec /usr/bin/resolver: operation not permitted`:                                             "",
	} {
		found := runtime.FromOutput("app", line)
		NewWithT(t).Expect(found).To(HaveLen(1), line)
		NewWithT(t).Expect(runtime.RemedyFor(found[0], pod).Summary).To(Equal(want), line)
	}
}
