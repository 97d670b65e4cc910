// Package probe asks a running workload, or any object, a question.
package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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

// question is a probe, and the secrets to hide in its answers. They are hidden before an answer is cut, since half a secret is not
// recognized.
type question struct {
	scenario.Probe
	secrets *secret.Set
}

// Await asks again until the answer is right or the context ends. The error has the last answer, without the secrets.
func Await(ctx context.Context, client *kube.Client, watcher *observe.Watcher, asked scenario.Probe, secrets *secret.Set) error {
	probe := question{asked, secrets}
	objects, err := client.NewObjects()
	if err != nil {
		return err
	}
	return timeout.PollSlowly(ctx, func(ctx context.Context) error {
		object, err := client.Find(ctx, objects, probe.Object)
		if err != nil {
			return err
		}
		if probe.Field != "" {
			return askField(object, probe)
		}
		if object.Role() != manifest.Workload {
			return timeout.Final(errors.New("it is no workload, so only its fields can be probed"))
		}
		return askPods(ctx, client, watcher.Pods(object), probe)
	})
}

func askField(object manifest.Object, probe question) error {
	path := jsonpath.New(probe.Field)
	if err := path.Parse(probe.Field); err != nil {
		return timeout.Final(err)
	}
	var value strings.Builder
	err := path.Execute(&value, object.Body.Object)
	if err == nil {
		err = compare(probe, value.String())
	}
	if err != nil && object.Body.GetKind() == "Secret" {
		err = errors.New("it is absent or different")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", probe.Field, err)
	}
	return nil
}

// askPods needs the right answer from every pod. A log line may come from any one, since often only a leader writes it.
func askPods(ctx context.Context, client *kube.Client, pods []*corev1.Pod, probe question) error {
	err := errors.New("it has no pod")
	for _, pod := range pods {
		if err = askPod(ctx, client, pod, probe); err != nil {
			err = fmt.Errorf("pod %s: %w", pod.Name, err)
		}
		if (err == nil) == (probe.Log != "") {
			break
		}
	}
	return err
}

func askPod(ctx context.Context, client *kube.Client, pod *corev1.Pod, probe question) error {
	container := cmp.Or(probe.Container, pod.Spec.Containers[0].Name)
	switch {
	case probe.HTTP != nil:
		body, status, err := client.Get(ctx, pod, probe.HTTP.Scheme, probe.HTTP.Port, probe.HTTP.Path)
		if err == nil && status != probe.HTTP.Status {
			err = fmt.Errorf("the status is %d, not %d, with %s", status, probe.HTTP.Status, probe.start(body))
		}
		return cmp.Or(err, compare(probe, body))
	case probe.Log != "":
		log, err := client.Log(ctx, pod, corev1.PodLogOptions{Container: container})
		if err == nil && !strings.Contains(log, probe.Log) {
			err = fmt.Errorf("no line of the log contains %q; it ends %s", probe.Log, probe.end(log))
		}
		return err
	default:
		output, code, err := client.Exec(ctx, pod, container, probe.Exec)
		if err == nil && code != probe.ExitCode {
			err = fmt.Errorf("the exit code is %d, not %d, with %s", code, probe.ExitCode, probe.start(output))
		}
		return cmp.Or(err, compare(probe, output))
	}
}

func compare(probe question, answer string) error {
	switch {
	case probe.Equals != nil && strings.TrimSpace(answer) != *probe.Equals:
		return fmt.Errorf("%s is not %q", probe.start(answer), *probe.Equals)
	case !strings.Contains(answer, probe.Contains):
		return fmt.Errorf("%s does not contain %q", probe.start(answer), probe.Contains)
	default:
		return nil
	}
}

func (q question) end(text string) string {
	text = strings.TrimSpace(q.secrets.Hide(text))
	return fmt.Sprintf("%q", text[max(len(text)-maxQuoted, 0):])
}

func (q question) start(text string) string {
	text = strings.TrimSpace(q.secrets.Hide(text))
	if len(text) > maxQuoted {
		return fmt.Sprintf("%q...", text[:maxQuoted])
	}
	return fmt.Sprintf("%q", text)
}
