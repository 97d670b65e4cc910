//go:build nodes

package kind

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
)

func TestNodesUnknownSysctl(t *testing.T) {
	provider, spec := newSpec(t, profile.Request{Nodes: profile.Nodes{Sysctls: map[string]string{"kernel.panik": "0"}}})
	NewWithT(t).Expect(mustNotStart(t.Context(), t, provider, spec)).To(MatchError(ContainSubstring("/proc/sys/kernel/panik")))
}

func TestNodesCrashingAPIServer(t *testing.T) {
	provider, spec := newSpec(t, profile.Request{})
	spec.Profile.AdmissionConfig = strings.Replace(spec.Profile.AdmissionConfig, "enforce: restricted", "enforce: strictest", 1)
	NewWithT(t).Expect(mustNotStart(t.Context(), t, provider, spec)).To(MatchError(MatchRegexp(`(?s)kube-apiserver keeps crashing.*enforce: must be one of`)))
}

func TestNodesSystemNotExempt(t *testing.T) {
	provider, spec := newSpec(t, profile.Request{})
	spec.Profile.AdmissionConfig = strings.Replace(spec.Profile.AdmissionConfig, "kube-system", "other", 1)
	NewWithT(t).Expect(mustNotStart(t.Context(), t, provider, spec)).To(MatchError(MatchRegexp(`exempt the namespace kube-system.*violates PodSecurity`)))
}

func TestNodesCancelled(t *testing.T) {
	for _, moment := range []struct {
		task  string
		after time.Duration
	}{
		{"creating the nodes", 0},
		{"creating the nodes", 5 * time.Millisecond},
		{"creating the nodes", 700 * time.Millisecond},
		{"starting the control plane", 2 * time.Second},
	} {
		t.Run(moment.after.String()+" into "+moment.task, func(t *testing.T) {
			provider, spec := newSpec(t, profile.Request{Nodes: profile.Nodes{Workers: 1}})
			interrupted := errors.New("interrupted")
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			var cancelled time.Time
			spec.Progress = func(event progress.Event) {
				if event.Task == moment.task {
					cancelled = time.Now().Add(moment.after)
					time.AfterFunc(moment.after, func() { cancel(interrupted) })
				}
			}
			g := NewWithT(t)
			g.Expect(mustNotStart(ctx, t, provider, spec)).To(MatchError(interrupted))
			g.Expect(time.Since(cancelled)).To(BeNumerically("<", promptly))
		})
	}
}

func TestNodesBrokenEngine(t *testing.T) {
	for name, hangs := range map[string]bool{"dead": false, "hung": true} {
		t.Run(name, func(t *testing.T) {
			provider, spec := newSpec(t, profile.Request{})
			if listener := listenAsEngine(t); !hangs {
				listener.Close()
			}
			g := NewWithT(t)
			g.Expect(provider.Available(t.Context())).To(Succeed())
			began := time.Now()
			err := mustNotStart(t.Context(), t, provider, spec)
			g.Expect(err).To(MatchError(ContainSubstring("docker does not answer")))
			g.Expect(err).NotTo(MatchError(asset.ErrUnavailable))
			g.Expect(time.Since(began)).To(BeNumerically("<", promptly))
		})
	}
}

func TestNodesNoImage(t *testing.T) {
	for name, version := range map[string]release.Version{"pinned": release.V(1, 30, 0), "not pinned": release.V(1, 28, 1)} {
		t.Run(name, func(t *testing.T) {
			provider, spec := newSpec(t, profile.Request{})
			spec.Kubernetes = version
			NewWithT(t).Expect(mustNotStart(t.Context(), t, provider, spec)).To(And(
				MatchError(asset.ErrUnavailable), MatchError(ContainSubstring("gauntlet image build"))))
		})
	}
}
