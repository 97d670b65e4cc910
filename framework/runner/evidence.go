package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
	"github.com/gauntlet-e2e/gauntlet/internal/run/outline"
)

// createLogDir returns a new folder for a cluster's logs. A cluster that replaces a discarded one gets the next number.
func (s *Session) createLogDir() (string, error) {
	if s.options.Artifacts == "" {
		dir := filepath.Join(s.workDir, "logs")
		return dir, os.Mkdir(dir, 0o700)
	}
	parent := artifacts.ClusterDir(s.options.Artifacts, s.group)
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return "", err
	}
	for number := 1; ; number++ {
		dir := filepath.Join(parent, strconv.Itoa(number))
		if err := os.Mkdir(dir, 0o755); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}

// saveEvidence writes what was applied, the events and the components' logs into the case's folder.
func (r *caseRun) saveEvidence(ctx context.Context) error {
	if r.options.Artifacts == "" {
		return nil
	}
	dir := artifacts.DirOf(r.options.Artifacts, r.ID())
	if err := cmp.Or(artifacts.Vacate(dir), os.MkdirAll(dir, 0o755)); err != nil {
		return fmt.Errorf("saving the evidence: %w", err)
	}
	r.result.Artifacts = filepath.ToSlash(artifacts.DirOf("", r.ID()))
	events, pods := r.current.watcher.Evidence(r.deployment.Applied(), r.scope)
	applied, err := r.appliedYAML()
	if err = errors.Join(err,
		os.WriteFile(filepath.Join(dir, "applied.yaml"), []byte(r.secrets.HideValues(string(applied))), 0o644),
		r.saveText(filepath.Join(dir, "events.log"), string(r.eventLog(events))),
		r.saveRancherLog(ctx, filepath.Join(dir, "rancher.log")),
		r.savePodLogs(ctx, pods, filepath.Join(dir, "pods")),
		r.saveAudit(ctx, filepath.Join(dir, "audit.log")),
		r.maskLogs(),
		r.linkLogs(dir),
	); err != nil {
		return fmt.Errorf("saving the evidence: %w", err)
	}
	return nil
}

func (r *caseRun) appliedYAML() ([]byte, error) {
	var file bytes.Buffer
	for _, applied := range r.deployment.Applied() {
		fmt.Fprintf(&file, "---\n# from %q\n", applied.Object.Origin)
		saved := secret.Redacted(applied.Object)
		if !r.options.FullEvidence {
			saved = outline.Of(applied.Object)
		}
		// An encoder that goes by way of JSON cannot write every character that a text may have.
		encoder := yaml.NewEncoder(&file)
		encoder.SetIndent(2)
		encoder.CompactSeqIndent()
		if err := errors.Join(encoder.Encode(r.secrets.HideBeforeYAML(saved).Body.Object), encoder.Close()); err != nil {
			return nil, err
		}
	}
	return file.Bytes(), nil
}

// eventLog has the server's direct answers, and then the events.
func (r *caseRun) eventLog(events []*corev1.Event) []byte {
	var file bytes.Buffer
	for _, applied := range r.deployment.Applied() {
		for _, warning := range applied.Warnings {
			fmt.Fprintf(&file, "apply Warning %s: %s\n", applied.Object.ID(), warning)
		}
		if applied.Refusal != "" {
			fmt.Fprintf(&file, "apply Refused %s: %s\n", applied.Object.ID(), applied.Refusal)
		}
	}
	for _, event := range events {
		about := event.InvolvedObject
		fmt.Fprintf(&file, "%s %s %s %s/%s/%s: %s\n", event.CreationTimestamp.UTC().Format(time.RFC3339),
			event.Type, event.Reason, about.Namespace, about.Kind, about.Name, event.Message)
	}
	return file.Bytes()
}

// savePodLogs keeps what can be read in a short time: the verdict does not rest on it, and the cluster may be dying.
func (r *caseRun) savePodLogs(ctx context.Context, pods []*corev1.Pod, dir string) error {
	const maxPods, maxLines = 50, 2000
	ctx, cancel := context.WithTimeout(ctx, r.options.Timeouts.CatchUp)
	defer cancel()
	for _, pod := range pods[:min(len(pods), maxPods)] {
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			for suffix, previous := range map[string]bool{".log": false, ".previous.log": true} {
				log, err := r.Client.Log(ctx, pod, corev1.PodLogOptions{Container: status.Name, Previous: previous, TailLines: new(int64(maxLines))})
				if err != nil || log == "" {
					continue
				}
				path := filepath.Join(dir, pod.Namespace+"_"+pod.Name+"_"+status.Name+suffix)
				if err := errors.Join(os.MkdirAll(dir, 0o755), r.saveText(path, log)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// saveAudit too keeps only what can be read in a short time.
func (r *caseRun) saveAudit(ctx context.Context, path string) error {
	if r.denials == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, r.options.Timeouts.CatchUp)
	defer cancel()
	if records, err := r.denials.Records(ctx); err == nil {
		return r.saveLog(path, records)
	}
	return nil
}

// linkLogs uses hard links, which cost no space however many cases share a cluster, and survive being archived.
func (s *Session) linkLogs(to string) error {
	logs, err := os.ReadDir(s.logDir)
	if err != nil {
		return err
	}
	for _, log := range logs {
		source, target := filepath.Join(s.logDir, log.Name()), filepath.Join(to, log.Name())
		if log.IsDir() || os.Link(source, target) == nil {
			continue
		}
		content, err := os.ReadFile(source)
		if err = errors.Join(err, os.WriteFile(target, []byte(s.hideInShared(string(content))), 0o644)); err != nil {
			return err
		}
	}
	return nil
}
