package rehearse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
	"github.com/gauntlet-e2e/gauntlet/internal/run/podtemplate"
)

// AskWebhooks sends a workload and its pods as dry runs until every webhook has answered, and returns the refusals. failOpen names the
// webhooks whose failure the server ignores.
func (s Server) AskWebhooks(ctx context.Context, workload manifest.Object, failOpen []string) (refused []observe.Finding, _ error) {
	err := timeout.PollSlowly(ctx, func(ctx context.Context) error {
		before, err := s.ignoredFailures(ctx, failOpen)
		if err != nil {
			return timeout.Final(err)
		}
		findings, err := s.JudgeObject(ctx, workload)
		if err == nil && len(findings) == 0 {
			findings, err = s.Judge(ctx, workload, podtemplate.Of(workload).Pods)
		}
		if err != nil {
			return err
		}
		refused = slices.DeleteFunc(findings, func(finding observe.Finding) bool { return finding.State == result.Admitted })
		if index := slices.IndexFunc(refused, func(finding observe.Finding) bool { return finding.State == result.Stuck }); index >= 0 {
			return errors.New(refused[index].Reason)
		}
		after, err := s.ignoredFailures(ctx, failOpen)
		if err == nil && !slices.Equal(before, after) {
			err = fmt.Errorf("the server could not call %s, and went on without it", strings.Join(failOpen, " or "))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return refused, nil
}

// ignoredFailures returns the server's fail-open counters for the webhooks. The response to a request does not show such a failure.
func (s Server) ignoredFailures(ctx context.Context, webhooks []string) (counts []string, _ error) {
	if len(webhooks) == 0 {
		return nil, nil
	}
	if !s.Client.Version.AtLeast(1, 24, 0) {
		return nil, errors.New("its failures are ignored, and before 1.24 the server does not count them")
	}
	metrics, err := s.Client.Typed.CoreV1().RESTClient().Get().AbsPath("/metrics").SetHeader("Accept", "text/plain").DoRaw(ctx)
	for line := range strings.Lines(string(metrics)) {
		isOfOne := slices.ContainsFunc(webhooks, func(name string) bool { return strings.Contains(line, `name="`+name+`"`) })
		if isOfOne && strings.HasPrefix(line, "apiserver_admission_webhook_fail_open_count{") {
			counts = append(counts, line)
		}
	}
	return counts, err
}
