package vm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

func (c *vmCluster) Audit(ctx context.Context, since cluster.AuditMark) (cluster.AuditFeed, error) {
	ctx, cancel := timeout.Within(ctx, c.spec.Timeouts.Control, "reading the audit log")
	defer cancel()
	output, err := c.Exec(ctx, nil, "audit-feed", strconv.Itoa(since.LogBytes))
	if err != nil {
		return cluster.AuditFeed{}, fmt.Errorf("reading the guest's audit log: %w", err)
	}
	return parseFeed(string(output), since)
}

var nothingLostPattern = regexp.MustCompile(`(?ms)^enabled 1$.*^lost 0$`)

func parseFeed(output string, since cluster.AuditMark) (cluster.AuditFeed, error) {
	parts := strings.Split(output, "\x1e")
	if len(parts) != 4 {
		return cluster.AuditFeed{}, errors.New("the guest's audit feed is malformed")
	}
	if !nothingLostPattern.MatchString(parts[0]) {
		return cluster.AuditFeed{}, fmt.Errorf("the guest's kernel has lost audit records, so a denial could go unseen: %s", strings.Join(strings.Fields(parts[0]), " "))
	}
	// auditd may be in the middle of a line.
	log := parts[1][:strings.LastIndex(parts[1], "\n")+1]
	kernel := slices.Collect(strings.Lines(parts[2]))
	records := slices.Concat(slices.Collect(strings.Lines(log)), kernel[min(since.KernelLines, len(kernel)):])
	feed := cluster.AuditFeed{
		Records:  strings.Join(slices.DeleteFunc(records, func(line string) bool { return strings.Contains(line, "text=gauntlet-mark-") }), ""),
		Sessions: map[string]cluster.AuditedContainer{},
		End:      cluster.AuditMark{LogBytes: since.LogBytes + len(log), KernelLines: len(kernel)},
	}
	for line := range strings.Lines(parts[3]) {
		var started struct {
			Session   string    `json:"session"`
			ID        string    `json:"id"`
			Pod       types.UID `json:"io.kubernetes.cri.sandbox-uid"`
			Container string    `json:"io.kubernetes.cri.container-name"`
			Label     string    `json:"selinuxLabel"`
		}
		if err := json.Unmarshal([]byte(line), &started); err != nil {
			return feed, fmt.Errorf("reading the guest's audit sessions: %w", err)
		}
		feed.Sessions[started.Session] = cluster.AuditedContainer{ID: started.ID, Pod: started.Pod, Name: started.Container, Context: started.Label}
	}
	return feed, nil
}
