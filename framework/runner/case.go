package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rancher"
	"github.com/gauntlet-e2e/gauntlet/internal/run/account"
	"github.com/gauntlet-e2e/gauntlet/internal/run/denial"
	"github.com/gauntlet-e2e/gauntlet/internal/run/deploy"
	"github.com/gauntlet-e2e/gauntlet/internal/run/helm"
	"github.com/gauntlet-e2e/gauntlet/internal/run/nodesetup"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
	"github.com/gauntlet-e2e/gauntlet/internal/run/outline"
)

// Cleanup removes a case's objects. After an error, no other case may use the cluster.
type Cleanup func(context.Context) error

// podCreator creates bare Pods where the creator's rights count, since an administrator may use any SCC or PodSecurityPolicy.
// It may create pods in every namespace, and has no right to a policy of its own.
const podCreator = "system:serviceaccount:kube-system:replicaset-controller"

// caseRun is one case on its way through a session.
type caseRun struct {
	*Session
	scenario.Case
	started time.Time
	// current is the session's profile until a step reconfigures the cluster.
	current      proved
	reconfigured bool
	scope        observe.Scope
	deployment   *deploy.Deployment
	releases     releases
	// imported is nil until a Rancher server has this cluster.
	imported   *rancher.Import
	nodeChange nodesetup.Change
	// denials is nil unless the case reads them.
	denials *denial.Reader
	// findings are by step, for those that read denials.
	findings   map[int][]observe.Finding
	notChecked []result.NotChecked
	// books is what the case has been given, and what has judged it.
	books *account.Ledger
	// values are those that the evidence leaves out.
	values outline.Values
	// withheld are this step's policies whose kind only their running engine defines.
	withheld []manifest.Object
	stable   observe.Stable
	result   result.Result
}

// Run takes a case to its verdict, and leaves its objects in the cluster until Cleanup is called.
// Cases whose footprints do not overlap may run at once.
func (s *Session) Run(ctx context.Context, c scenario.Case) (result.Result, Cleanup) {
	run := s.run(ctx, c)
	run.deployment.IsShared = true
	return run.result, func(ctx context.Context) error {
		if err := run.empty(ctx); err != nil {
			return err
		}
		return run.removeNamespaces(ctx)
	}
}

func (s *Session) run(ctx context.Context, c scenario.Case) *caseRun {
	ctx, release := s.whileAlive(ctx)
	defer release()

	run := &caseRun{Session: s, Case: c, started: time.Now(), result: planner.Blank(s.group, c), findings: map[int][]observe.Finding{}}
	run.books = account.NewLedger(c.Beside)
	run.stable = observe.Stable{}
	run.deployment = s.newDeployment(run.awaitPolicies)
	run.releases = releases{
		Releases: helm.New(s.Client.RESTConfig()), judged: map[types.UID]bool{}, failed: map[string]string{}, unborn: map[string]bool{},
	}
	run.result.Attempts, run.notChecked = 1, slices.Clone(s.idlePolicies)
	run.adopt(s.proved)
	if s.runsPods() {
		run.scope = s.proved.watcher.NewScope()
	}
	err := withCause(ctx, run.steps(ctx))
	run.result.Seconds = time.Since(run.started).Round(time.Millisecond).Seconds()
	run.result.Started = run.started.UTC().Truncate(time.Second)
	run.addHistory()
	run.learnSecrets(ctx)
	if len(run.result.Steps) > 0 {
		run.result.Outcome = result.Summarize(run.result.Steps)
	}
	run.result.NotChecked = slices.Concat(run.notChecked, run.deployment.NotChecked(), run.result.NotChecked)
	gaps := c.Gaps
	if err == nil {
		gaps = slices.Concat(gaps, run.gaps())
	}
	if saveErr := run.saveEvidence(ctx); isSkip(err) && saveErr == nil {
		run.result = run.result.Ended(result.Skip, err.Error())
	} else if err = errors.Join(err, saveErr); err != nil {
		run.result = run.result.Ended(result.Error, err.Error())
		run.result.OverLimit = errors.Is(err, limit.ErrExceeded)
	}
	run.result = run.withoutSecrets(verdict.Account(run.result, gaps, c.AcceptUnchecked))
	return run
}

// adopt goes on with a profile that has been proved, and puts its proofs in the result.
func (r *caseRun) adopt(p proved) {
	r.current, r.result.CIS = p, p.benchmark
	r.result.Controls = append(r.result.Controls, p.controls...)
	if r.AsController || p.profile.PSP != nil || p.profile.OpenShift != nil {
		r.deployment.PodCreator = podCreator
	}
	for _, gap := range p.notChecked {
		r.skipCheck(gap.Object, gap.Reason)
	}
}

func (r *caseRun) skipCheck(object, reason string) {
	if gap := (result.NotChecked{Object: object, Reason: reason}); !slices.Contains(r.notChecked, gap) {
		r.notChecked = append(r.notChecked, gap)
	}
}

// followsPods reports whether the case is about more than admission.
func (r *caseRun) followsPods() bool {
	return r.runsPods() && planner.Needs(r.Case).Has(capability.Node)
}

// checkBeforehand keeps a case from starting, and above all from running a hook, where it could not finish.
func (r *caseRun) checkBeforehand(ctx context.Context) error {
	if !slices.ContainsFunc(r.Steps, scenario.Step.Checks) {
		return errors.New("the case has no step that checks anything")
	}
	if r.cluster.Traits().Borrowed && !r.runsPods() && planner.Needs(r.Case).Has(capability.Node) {
		return cluster.Unprovable("the case needs " + string(capability.Node) + ", and the cluster has none that is Ready")
	}
	var objects []manifest.Object
	for _, step := range r.Steps {
		objects = append(objects, step.Objects()...)
		if step.Patch != nil {
			r.secrets.AddPatch(*step.Patch)
		}
		r.leaveOut(func(values *outline.Values) { addValuesOf(step, values) })
	}
	r.secrets.AddFrom(objects)
	return r.deployment.CheckAbsent(ctx, objects)
}

func (r *caseRun) steps(ctx context.Context) error {
	if err := r.checkBeforehand(ctx); err != nil {
		return err
	}
	if err := r.setUpNodes(ctx); err != nil {
		return err
	}
	for i, step := range r.Steps {
		r.note(fmt.Sprintf("step %d (%s) began", i+1, step.Action()))
		outcome, err := r.step(ctx, step)
		if err != nil {
			return err
		}
		r.result.Steps = append(r.result.Steps, result.Step{Action: step.Action(), Outcome: outcome})
		if outcome.Verdict != result.Pass {
			break
		}
	}
	if r.denials == nil {
		return nil
	}
	return r.closeDenials(ctx)
}

func (r *caseRun) awaitPolicies(ctx context.Context) error {
	return r.record(r.current.prover.AwaitPolicies(ctx))
}

func (r *caseRun) record(controls []result.Control, err error) error {
	for _, control := range controls {
		if !slices.Contains(r.result.Controls, control) {
			r.result.Controls = append(r.result.Controls, control)
		}
	}
	return err
}

func (r *caseRun) removeNamespaces(ctx context.Context) error {
	ctx, cancel := r.within(ctx, r.options.Timeouts.Cleanup, "removing the case's namespaces")
	defer cancel()
	return r.deployment.RemoveNamespaces(ctx)
}

// empty undoes all that the case did, but for making its namespaces.
func (r *caseRun) empty(ctx context.Context) error {
	switch {
	// A request that failed may still have created something that was not recorded.
	case r.result.Verdict == result.Error && !verdict.HasOnlyGaps(r.result):
		return errors.New("the case ended in an error, so what it left is not known")
	case r.imports() && r.rancher.client != nil:
		return errors.New("the cluster was imported into Rancher, which may have left anything anywhere")
	case r.reconfigured:
		return errors.New("the case changed the profile")
	}
	ctx, cancel := r.within(ctx, r.options.Timeouts.Cleanup, "removing the case's objects")
	defer cancel()
	_, pods := r.current.watcher.Evidence(r.deployment.Applied(), r.scope)
	if err := r.deployment.Empty(ctx); err != nil || r.Setup.IsEmpty() {
		return err
	}
	if err := r.deployment.AwaitStopped(ctx, pods); err != nil {
		return err
	}
	return r.nodeChange.Undo(ctx)
}
