package runtime_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/runtime"
)

func attemptIn(t *testing.T, line string) runtime.Attempt {
	t.Helper()
	found := runtime.FromOutput("app", line)
	NewWithT(t).Expect(found).To(HaveLen(1), line)
	return runtime.AttemptOf(found[0])
}

func TestAnEmptyDirHidesNoProgram(t *testing.T) {
	for want, lines := range map[string][]string{
		"/app/logs": {
			`Error: EROFS: read-only file system, mkdir '/app/logs'`,
			`Error: EACCES: permission denied, mkdir '/app/logs'`,
			`Error: EROFS: read-only file system, open '/app/logs/a.txt'`,
			`mkdir /app/logs/today: read-only file system`,
			`could not create log directory "/app/logs": Permission denied`,
		},
		"/usr/src/app/out": {`mkdir: cannot create directory '/usr/src/app/out': Read-only file system`},
		"/home/sync/.ssh":  {`mkdir: can't create directory '/home/sync/.ssh': Read-only file system`},
		"/app/tmp":         {`Errno::EROFS: Read-only file system @ dir_s_mkdir - /app/tmp/cache`},
		"/var/cache/web":   {`mkdir: cannot create directory '/var/cache/web/tmp': Read-only file system`},
		"/var/lib/grafana": {`mkdir /var/lib/grafana: permission denied`, `mkdir /var/lib/grafana/plugins: permission denied`},
		"/tmp":             {`mkdir /tmp/build1234567: read-only file system`},
		"": {
			`Error: EROFS: read-only file system, open '/app/x.log'`,
			`open /work/a: read-only file system`,
			`open /opt/shop/shop.pid: permission denied`,
			`open /data/app/a: read-only file system`,
			`open /app/catalog/a: read-only file system`,
			`open /app/node_modules/cache/a: read-only file system`,
			`open /opt/director/mkdir.txt: read-only file system`,
			`open /var/log/writer/key: permission denied`,
			`sed: couldn't open temporary file /etc/nginx/sedAbC: Read-only file system`,
			`cannot create file in directory "/app": Read-only file system`,
			`cannot write to directory /app: Read-only file system`,
			`mkdir /app/build1234567: read-only file system`,
			`Error: EROFS: read-only file system, mkdtemp '/app/job-aB3xYz'`,
			`mkdir /opt: read-only file system`,
		},
	} {
		for _, line := range lines {
			NewWithT(t).Expect(attemptIn(t, line).MountPoint()).To(Equal(want), line)
		}
	}
}

func TestFoldersThatNeedAVolumeEachAreDifferentAttempts(t *testing.T) {
	key := func(folder string) string { return attemptIn(t, "mkdir "+folder+": read-only file system").Key() }
	g := NewWithT(t)
	g.Expect(key("/app/logs")).NotTo(Equal(key("/app/cache")))
	g.Expect(key("/var/cache/web/a")).To(Equal(key("/var/cache/web/b")))
}
