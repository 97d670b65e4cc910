package run

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/run/dropped"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// drops explains a workload that is stuck, or a probe that fails, by the network policy that drops its traffic.
type drops struct {
	*workspace
	guard *guard
	// isWatching is set once the nodes note their drops, and unwatched says why they cannot.
	isWatching bool
	unwatched  error
	// decided are the workloads that the last wait found to be held up.
	decided []observe.Finding
	// doubts are what the last proof about each workload has left open.
	doubts map[string][]string
}

func (d *drops) watch() dropped.Watch {
	return dropped.Watch{Client: d.Client, Nodes: d.OwnNodes(), Watcher: d.guard.Watcher}
}

// start has the nodes note their drops, if the case may meet a policy. A case that expects a drop is skipped where they cannot.
func (d *drops) start(ctx context.Context, spec scenario.Case) error {
	hasPolicy := slices.ContainsFunc(spec.Objects(), func(object manifest.Object) bool { return object.Body.GetKind() == "NetworkPolicy" })
	if d.followsPods && len(d.OwnNodes()) > 0 && (hasPolicy || spec.Profile.HardensNodes()) {
		d.unwatched = d.watch().Start(ctx)
		d.isWatching = d.unwatched == nil
	}
	if d.unwatched == nil || !slices.ContainsFunc(spec.Steps, func(step scenario.Step) bool { return expectsDrop(step.Expect) }) {
		return nil
	}
	reason := "the case expects a dropped connection, and the nodes cannot note their drops; use a node image that has nft: " + d.unwatched.Error()
	if err := cmp.Or(context.Cause(ctx), d.guard.checkClusterAlive(ctx, reason)); err != nil {
		return err
	}
	return cluster.Unprovable(reason)
}

// canExplain reports whether the nodes have noted their drops.
func (d *drops) canExplain() bool {
	if d.unwatched != nil {
		d.journal.addNotChecked("NetworkPolicy", "whether one is the cause is not known, since the nodes cannot note their drops: "+d.unwatched.Error())
	}
	return d.isWatching
}

// patience is how long a retry gets.
func (d *drops) patience() time.Duration {
	const steadyPeriods = 8
	return min(steadyPeriods*d.Timeouts.Steady, d.Timeouts.Settle)
}

func expectsDrop(expect *verdict.Expectation) bool {
	return expect != nil && slices.ContainsFunc(expect.Violations, func(entry violation.Violation) bool { return entry.Source == violation.Network })
}

// noteLimits records the doubts, and the connections that the case's Egress policies were not applied to.
func (d *drops) noteLimits() {
	for _, workload := range slices.Sorted(maps.Keys(d.doubts)) {
		for _, doubt := range d.doubts[workload] {
			d.journal.addNotChecked(workload, doubt)
		}
	}
	unpoliced := d.Cluster.Traits().UnpolicedEgress
	if unpoliced == "" || !d.followsPods {
		return
	}
	for _, applied := range d.deployment.Applied() {
		stored := applied.Stored.Body
		if stored == nil || stored.GetKind() != "NetworkPolicy" {
			continue
		}
		if directions, _, _ := unstructured.NestedStringSlice(stored.Object, "spec", "policyTypes"); slices.Contains(directions, string(networkingv1.PolicyTypeEgress)) {
			d.journal.addNotChecked(applied.Object.ID(), "these nodes do not apply it to "+unpoliced)
		}
	}
}

// concerning returns the connections that a workload makes itself. If it makes none, it waits for another workload that does.
func concerning(workload string, needed []dropped.Suspect) []dropped.Suspect {
	if own := madeBy(workload, needed); len(own) > 0 {
		return own
	}
	return needed
}

func madeBy(workload string, connections []dropped.Suspect) []dropped.Suspect {
	return slices.DeleteFunc(slices.Clone(connections), func(one dropped.Suspect) bool { return one.From.Name != workload })
}

// explainProbe returns the violations that keep a probe from its answer, if any.
func (d *drops) explainProbe(ctx context.Context, ask func(ctx context.Context, bound time.Duration) error) ([]violation.Violation, error) {
	if !d.canExplain() {
		return nil, nil
	}
	var all []string
	for _, applied := range d.deployment.Current() {
		all = append(all, applied.Object.ID())
	}
	proof, err := d.prove(ctx, all, []string{"the probe"}, d.patience(), func(ctx context.Context, failures []string, bound time.Duration) ([]string, error) {
		if ask(ctx, bound) == nil {
			failures = nil
		}
		return failures, context.Cause(ctx)
	})
	var found []violation.Violation
	for _, one := range proof.Needed {
		found = append(found, violation.On(one.From.Name, dropped.Violations(madeBy(one.From.Name, proof.Needed)))...)
	}
	return violation.Set(found), err
}
