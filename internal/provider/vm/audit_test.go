package vm

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
)

func TestTheFeedHasWholeRecordsFromTheMarkOn(t *testing.T) {
	g := NewWithT(t)
	const log = "logged\ntype=USER msg='text=gauntlet-mark-1'\n"
	output := strings.Join([]string{
		"enabled 1\nfailure 1\nlost 0\n", log + "half a li", "old\nnew\n", `{"io.kubernetes.cri.sandbox-uid":"u","io.kubernetes.cri.container-name":"c","session":"3"}` + "\n",
	}, "\x1e")
	g.Expect(parseFeed(output, cluster.AuditMark{LogBytes: 100, KernelLines: 1})).To(Equal(cluster.AuditFeed{
		Records: "logged\nnew\n", Sessions: map[string]cluster.AuditedContainer{"3": {Pod: "u", Name: "c"}},
		End: cluster.AuditMark{LogBytes: 100 + len(log), KernelLines: 2},
	}))
	for old, replacement := range map[string]string{"lost 0": "lost 7", "enabled 1": "enabled 0"} {
		g.Expect(parseFeed(strings.Replace(output, old, replacement, 1), cluster.AuditMark{})).Error().To(MatchError(ContainSubstring("could go unseen")))
	}
}
