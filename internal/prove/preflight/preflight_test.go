package preflight_test

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rke2config"
	"github.com/gauntlet-e2e/gauntlet/internal/prove/preflight"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/cis"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

// soundHost has all that CIS mode needs. In the changes, an empty text removes a file.
func soundHost(changes map[string]string) fs.FS {
	files := map[string]string{
		"etc/passwd": "root:x:0:0::/root:/bin/sh\netcd:x:998:998::/:/sbin/nologin\n", "etc/group": "root:x:0:\netcd:x:998:\n",
		"proc/self/status": "Name:\tsh\nUmask:\t0022\n", "proc/1/mounts": "/dev/a / ext4 rw 0 0\ntmpfs /var/libx tmpfs rw,noexec 0 0\n",
	}
	for name, value := range cis.HostSysctls() {
		files["proc/sys/"+strings.ReplaceAll(name, ".", "/")] = value + "\n"
	}
	maps.Copy(files, changes)
	root := fstest.MapFS{}
	for name, content := range files {
		if content != "" {
			root[name] = &fstest.MapFile{Data: []byte(content)}
		}
	}
	return root
}

func request(t *testing.T, version, config string, host map[string]string) preflight.Request {
	rke2, err := release.ParseRKE2(version)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	file := filepath.Join(testenv.WriteFiles(t, map[string]string{"config.yaml": config}), "config.yaml")
	read, err := rke2config.Read(file, rke2config.FileSource{Read: os.ReadFile, List: os.ReadDir})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return preflight.Request{Config: read, Release: rke2, Root: soundHost(host)}
}

func names(t *testing.T, report preflight.Report) (found []string) {
	for _, finding := range report.Violations {
		NewWithT(t).Expect(finding.Fix).NotTo(BeEmpty())
		found = append(found, finding.Name())
	}
	for _, gap := range report.NotChecked {
		found = append(found, "unread "+gap.Object)
	}
	return found
}

func TestAProfileNameIsHeldToThePatchRelease(t *testing.T) {
	for accepted, versions := range map[string]string{
		"cis-1.5 cis-1.6": "1.21.3 1.23.17 1.24.17",
		"cis-1.23":        "1.25.0 1.25.14 1.26.9 1.27.6 1.28.1",
		"cis cis-1.23":    "1.25.15 1.26.10 1.27.7 1.28.2 1.29.0 1.29.15",
		"cis":             "1.30.0 1.30.13 1.31.9 1.32.5 1.33.1",
		"cis etcd":        "1.30.14 1.31.10 1.32.6 1.33.2 1.34.1",
	} {
		for version := range strings.FieldsSeq(versions) {
			for _, name := range []string{"cis-1.5", "cis-1.6", "cis-1.23", "cis", "etcd", "CIS"} {
				want := Equal([]string{"cis/profile"})
				if slices.Contains(strings.Fields(accepted), name) {
					want = BeEmpty()
				}
				NewWithT(t).Expect(names(t, preflight.Check(request(t, version, "profile: "+name, nil)))).To(want, name+" on "+version)
			}
		}
	}
}

func TestEachFaultOfAHostIsFoundAlone(t *testing.T) {
	const (
		cis       = "profile: cis\n"
		enforce   = "sys/fs/selinux/enforce"
		rules     = "etc/fapolicyd/compiled.rules"
		admission = cis + "pod-security-admission-config-file: /etc/pss.yaml"
	)
	type host = map[string]string
	withPolicy := func(mode string) host {
		return host{enforce: mode, "usr/share/selinux/packages/container.pp.bz2": "x", "usr/share/selinux/packages/rke2.pp": "x"}
	}
	for _, test := range []struct {
		config string
		host   host
		want   string
	}{
		{cis, host{"proc/sys/kernel/panic": "0\n"}, "cis/sysctl:kernel.panic"},
		{"debug: true", host{"proc/sys/kernel/panic": "0\n", "etc/passwd": "root:x:0:0"}, ""},
		{cis, host{"proc/sys/kernel/panic": ""}, "unread sysctls"},
		{cis, host{"etc/passwd": "notetcd:x:1:1\n"}, "cis/etcd-user"},
		{cis, host{"etc/group": "root:x:0:etcd\n"}, "cis/etcd-user"},
		{cis + "protect-kernel-defaults: no", nil, "cis/profile"},
		{"profil: cis", nil, "config/unknown-key:profil"},
		{admission, nil, "config/admission-file"},
		{cis, host{"proc/self/status": "Umask:\t0077\n"}, "host/umask"},
		{cis, host{"etc/systemd/system/rke2-server.service.d/a.conf": "[Service]\nUMask=0027\n"}, "host/umask"},
		{cis, host{"proc/1/mounts": "/dev/a / ext4 rw 0 0\n/dev/b /var xfs rw,noexec 0 0\n"}, "host/noexec:/var/lib/rancher/rke2"},
		{cis + "data-dir: /srv/rke2", host{"proc/1/mounts": "/dev/a / ext4 rw 0 0\n/dev/b /var xfs rw,noexec 0 0\n"}, ""},
		{cis, host{"proc/7/comm": "fapolicyd\n", rules: "deny_audit perm=execute all : all\n"}, "host/fapolicyd"},
		{cis, host{"proc/7/comm": "fapolicyd\n", rules: "allow perm=any all : dir=/var/lib/,/opt/cni/,/run/k3s/\ndeny perm=any all : all\n"}, ""},
		{cis, host{rules: "deny_audit perm=execute all : all\n"}, ""},
		{cis + "selinux: true", nil, "host/selinux-mode"},
		{cis + "selinux: true", withPolicy("0"), "host/selinux-mode"},
		{cis, withPolicy("1"), "host/selinux-mode"},
		{cis + "selinux: true", withPolicy("1"), ""},
		{cis + "selinux: true", host{enforce: "1"}, "host/selinux-packages"},
	} {
		found := names(t, preflight.Check(request(t, "1.30.3", test.config, test.host)))
		NewWithT(t).Expect(strings.Join(found, ", ")).To(Equal(test.want), "%s on %v", test.config, test.host)
	}
}

func TestARefusalHasOnlyWhatRKE2WouldGetAsFarAs(t *testing.T) {
	bare := map[string]string{"proc/sys/kernel/panic": "0", "etc/passwd": "root:x:0:0"}
	for _, test := range []struct{ version, name, want string }{
		{"1.25.5", "cis-1.6", "profile"},
		{"1.25.5", "cis-1.23", "etcd-user sysctl:kernel.panic"},
		{"1.30.3", "cis-1.23", "etcd-user sysctl:kernel.panic"},
		{"1.34.1", "cis", "sysctl:kernel.panic"},
		{"1.34.1", "etcd", "etcd-user"},
	} {
		refusal, err := preflight.Refusal(request(t, test.version, "profile: "+test.name, bare))
		var rules []string
		for _, found := range refusal {
			rules = append(rules, found.Rule)
		}
		NewWithT(t).Expect(strings.Join(rules, " "), err).To(Equal(test.want), test.name+" on "+test.version)
	}
}
