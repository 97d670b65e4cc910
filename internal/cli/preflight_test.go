package cli

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/internal/prove/preflight"
)

func TestPreflightGivesEachFindingWithItsFix(t *testing.T) {
	w := newWorkplace(t, map[string]string{
		"wrong.yaml": "profile: cis-1.6\nselinx: true\n", "plain.yaml": "debug: true\n", "bare/empty": "",
		"host/proc/self/status": "Umask:\t0022\n", "host/proc/1/mounts": "/dev/a / ext4 rw 0 0\n",
	})
	check := func(config, root string, more ...string) finished {
		return w.run(append([]string{"preflight", "--rke2", "v1.25.5+rke2r1", "--config", config, "--root", root}, more...)...)
	}
	var found preflight.Report
	wrong := check("wrong.yaml", "host", "-o", "json")
	w.Expect(json.Unmarshal([]byte(wrong.Stdout), &found)).To(Succeed())
	w.Expect(wrong.Status).To(Equal(1))
	w.Expect(found.Violations).To(HaveExactElements(
		And(HaveField("Rule", "profile"), HaveField("Origin", "wrong.yaml:1"), HaveField("Fix", HaveSuffix("set profile: cis-1.23"))),
		And(HaveField("Rule", "unknown-key:selinx"), HaveField("Fix", "rename it to selinux"))))
	w.Expect(check("plain.yaml", "host", "-o", "json")).To(And(HaveField("Status", 0), HaveField("Stdout", ContainSubstring(`"violations": []`))))
	w.Expect(check("plain.yaml", "bare")).To(And(HaveField("Status", 3), HaveField("Stdout", ContainSubstring("the umask could not be checked"))))
	w.Expect(check("absent.yaml", "host")).To(HaveField("Status", 2))
	w.Expect(w.run("preflight", "--config", "plain.yaml", "--rke2", "1.25")).To(And(HaveField("Status", 2), HaveField("Stderr", ContainSubstring("patch release"))))
}
