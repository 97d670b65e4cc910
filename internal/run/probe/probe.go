// Package probe asks a running workload, or any object, a question.
package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/jsonpath"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// maxQuoted is how much of a wrong answer an error shows.
const maxQuoted = 300

// Question is a probe on a cluster.
type Question struct {
	scenario.Probe
	Client  *kube.Client
	Watcher *observe.Watcher
	// Secrets are hidden before an answer is cut, since half a secret is not recognized.
	Secrets *secret.Set
	// Caller is the running pod from which a Service is asked.
	Caller *corev1.Pod

	pattern *regexp.Regexp
}

// Await asks again until the answer is right or the context ends. The error has the last answer, without the secrets.
func (q Question) Await(ctx context.Context) (err error) {
	if q.pattern, err = regexp.Compile(q.Matches); err != nil {
		return err
	}
	objects, err := q.Client.NewObjects()
	if err != nil {
		return err
	}
	return timeout.PollSlowly(ctx, func(ctx context.Context) error {
		object, err := q.Client.Find(ctx, objects, q.Object)
		if err != nil {
			return err
		}
		if q.Field != "" {
			return q.askField(object)
		}
		if q.Caller != nil {
			return q.compareResponse(q.askService(ctx))
		}
		if object.Role() != manifest.Workload {
			return timeout.Final(errors.New("it is no workload, so only its fields can be probed"))
		}
		return q.askPods(ctx, q.Watcher.Pods(object))
	})
}

func (q Question) askField(object manifest.Object) error {
	path := jsonpath.New(q.Field)
	if err := path.Parse(q.Field); err != nil {
		return timeout.Final(err)
	}
	var value strings.Builder
	err := path.Execute(&value, object.Body.Object)
	if err == nil {
		err = q.compare(value.String())
	}
	if err != nil && object.Body.GetKind() == "Secret" {
		err = errors.New("it is absent or different")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", q.Field, err)
	}
	return nil
}

// askPods needs the right answer from every pod. A log line may come from any one, since often only a leader writes it.
func (q Question) askPods(ctx context.Context, pods []*corev1.Pod) error {
	err := errors.New("it has no pod")
	for _, pod := range pods {
		if err = q.askPod(ctx, pod); err != nil {
			err = fmt.Errorf("pod %s: %w", pod.Name, err)
		}
		if (err == nil) == q.asksLog() {
			break
		}
	}
	return err
}

func (q Question) askPod(ctx context.Context, pod *corev1.Pod) error {
	container := cmp.Or(q.Container, pod.Spec.Containers[0].Name)
	switch {
	case q.HTTP != nil:
		return q.compareResponse(q.Client.Get(ctx, pod, q.HTTP.Scheme, q.HTTP.Port, q.HTTP.Path))
	case q.asksLog():
		log, err := q.Client.Log(ctx, pod, corev1.PodLogOptions{Container: container})
		return cmp.Or(err, q.compareLog(log))
	default:
		output, code, err := q.Client.Exec(ctx, pod, container, q.Exec)
		if err == nil && code != q.ExitCode {
			err = fmt.Errorf("the exit code is %d, not %d, with %s", code, q.ExitCode, q.start(output))
		}
		return cmp.Or(err, q.compare(output))
	}
}

func (q Question) asksLog() bool {
	return q.HTTP == nil && len(q.Exec) == 0
}

func (q Question) compareLog(log string) error {
	if !strings.Contains(log, q.Log) {
		return fmt.Errorf("no line of the log contains %q; it ends %s", q.Log, q.end(log))
	}
	if q.Matches == "" {
		return nil
	}
	for line := range strings.Lines(log) {
		if strings.Contains(line, q.Log) && q.pattern.MatchString(strings.TrimSpace(line)) {
			return nil
		}
	}
	return fmt.Errorf("no such line of the log matches %q; it ends %s", q.Matches, q.end(log))
}

func (q Question) compareResponse(body string, status int, err error) error {
	if err == nil && status != q.HTTP.Status {
		err = fmt.Errorf("the status is %d, not %d, with %s", status, q.HTTP.Status, q.start(body))
	}
	return cmp.Or(err, q.compare(body))
}

func (q Question) compare(answer string) error {
	switch {
	case q.Equals != nil && strings.TrimSpace(answer) != *q.Equals:
		return fmt.Errorf("%s is not %q", q.start(answer), *q.Equals)
	case !strings.Contains(answer, q.Contains):
		return fmt.Errorf("%s does not contain %q", q.start(answer), q.Contains)
	case !q.pattern.MatchString(strings.TrimSpace(answer)):
		return fmt.Errorf("%s does not match %q", q.start(answer), q.Matches)
	default:
		return nil
	}
}

func (q Question) end(text string) string {
	text = strings.TrimSpace(q.Secrets.Hide(text))
	return fmt.Sprintf("%q", text[max(len(text)-maxQuoted, 0):])
}

func (q Question) start(text string) string {
	text = strings.TrimSpace(q.Secrets.Hide(text))
	if len(text) > maxQuoted {
		return fmt.Sprintf("%q...", text[:maxQuoted])
	}
	return fmt.Sprintf("%q", text)
}
