package evidence

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
	"github.com/gauntlet-e2e/gauntlet/internal/run/deploy"
	"github.com/gauntlet-e2e/gauntlet/internal/run/outline"
)

// Case is the evidence of one case.
type Case struct {
	cluster *Cluster
	id      string
	// values are those that this case's evidence leaves out.
	values outline.Values
}

// NewCase starts the evidence of the case with this ID.
func (c *Cluster) NewCase(id string) *Case {
	return &Case{cluster: c, id: id, values: outline.Values{Parent: &c.values}}
}

// IsWanted reports whether Save has a folder to write to.
func (c *Case) IsWanted() bool {
	return c.cluster.Artifacts != ""
}

// Found is what a case has left behind.
type Found struct {
	Applied []deploy.Applied
	Events  []*corev1.Event
	Pods    []*corev1.Pod
	// Audit has the kernel's records, if they were read.
	Audit *string
	// Logs are those of other programs, by the name of their file.
	Logs map[string]string
}

// Save writes the case's folder, and returns its name in the artifacts folder. The context bounds the reading of the pods' logs.
func (c *Case) Save(ctx context.Context, client *kube.Client, found Found) (string, error) {
	dir := artifacts.DirOf(c.cluster.Artifacts, c.id)
	if err := cmp.Or(artifacts.Vacate(dir), os.MkdirAll(dir, 0o755)); err != nil {
		return "", fmt.Errorf("saving the evidence: %w", err)
	}
	faults := []error{
		c.saveApplied(filepath.Join(dir, "applied.yaml"), found.Applied),
		c.saveEvents(filepath.Join(dir, "events.log"), found),
		c.savePodLogs(ctx, client, found.Pods, filepath.Join(dir, "pods")),
	}
	for name, log := range found.Logs {
		faults = append(faults, c.saveText(filepath.Join(dir, name), log))
	}
	// The kernel's records quote no object, and a verdict rests on them.
	if found.Audit != nil {
		faults = append(faults, os.WriteFile(filepath.Join(dir, "audit.log"), []byte(c.Secrets().Hide(*found.Audit)), 0o644))
	}
	err := errors.Join(append(faults, c.cluster.maskLogs(), c.cluster.linkLogs(dir))...)
	if err != nil {
		err = fmt.Errorf("saving the evidence: %w", err)
	}
	return filepath.ToSlash(artifacts.DirOf("", c.id)), err
}

// saveText writes a file of evidence.
func (c *Case) saveText(path, text string) error {
	return os.WriteFile(path, []byte(c.hide(text)), 0o644)
}

// saveApplied writes one object at a time, since there may be thousands.
func (c *Case) saveApplied(path string, all []deploy.Applied) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	for i := 0; err == nil && i < len(all); i++ {
		var document string
		if document, err = c.documentOf(all[i].Object); err == nil {
			_, err = file.WriteString(document)
		}
	}
	return errors.Join(err, file.Close())
}

func (c *Case) documentOf(object manifest.Object) (string, error) {
	var document strings.Builder
	fmt.Fprintf(&document, "---\n# from %q\n", object.Origin)
	shown := outline.Of
	if c.cluster.IsFull {
		shown = secret.Redacted
	}
	// An encoder that goes by way of JSON cannot write every character that a text may have.
	encoder := yaml.NewEncoder(&document)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err := errors.Join(encoder.Encode(c.Secrets().HideBeforeYAML(shown(object)).Body.Object), encoder.Close())
	return c.Secrets().HideValues(document.String()), err
}

// saveEvents writes the server's direct answers, and then the events.
func (c *Case) saveEvents(path string, found Found) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	// The writer keeps its first error for Flush.
	log := bufio.NewWriter(file)
	write := func(parts ...string) { _, _ = log.WriteString(c.hide(strings.Join(parts, " ")) + "\n") }
	for _, applied := range found.Applied {
		for _, warning := range applied.Warnings {
			write("apply Warning", applied.Object.ID()+":", warning)
		}
		if applied.Refusal != "" {
			write("apply Refused", applied.Object.ID()+":", applied.Refusal)
		}
	}
	for _, event := range found.Events {
		about := event.InvolvedObject
		write(event.CreationTimestamp.UTC().Format(time.RFC3339), event.Type, event.Reason, about.Namespace+"/"+about.Kind+"/"+about.Name+":", event.Message)
	}
	return errors.Join(log.Flush(), file.Close())
}

func (c *Case) savePodLogs(ctx context.Context, client *kube.Client, pods []*corev1.Pod, dir string) error {
	const maxPods, maxLines = 50, 2000
	for _, pod := range pods[:min(len(pods), maxPods)] {
		for _, status := range kube.ContainerStatuses(pod) {
			for suffix, previous := range map[string]bool{".log": false, ".previous.log": true} {
				log, err := client.Log(ctx, pod, corev1.PodLogOptions{Container: status.Name, Previous: previous, TailLines: new(int64(maxLines))})
				if err != nil || log == "" {
					continue
				}
				path := filepath.Join(dir, pod.Namespace+"_"+pod.Name+"_"+status.Name+suffix)
				if err := errors.Join(os.MkdirAll(dir, 0o755), c.saveText(path, log)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
