// Package denial proves that a node enforces SELinux, ties its kernel's denials to pods, and explains the silent ones.
package denial

import (
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/selinux"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// Target is a cluster with one node that has SELinux.
type Target struct {
	Client   *kube.Client
	Node     cluster.SELinuxNode
	Timeouts timeout.Config
}

// NodeOf returns the one node of a cluster that has the capability SELinux.
func NodeOf(nodes []cluster.Node) (cluster.SELinuxNode, error) {
	if len(nodes) == 1 {
		if node, ok := nodes[0].(cluster.SELinuxNode); ok {
			return node, nil
		}
	}
	return nil, errors.New("the profile selinux needs a cluster with one node that has an audit feed")
}

// Reader reads the denials of one case. It is not safe for concurrent use.
type Reader struct {
	Target
	// since is the case's start.
	since    cluster.AuditMark
	suspects []suspect
	// records are those that the node last gave.
	records string
}

// suspect is a container that failed with EACCES and no AVC.
type suspect struct {
	pod       *corev1.Pod
	container string
	event     selinux.AuditEvent
}

// NewReader ignores all that has been audited so far.
func NewReader(ctx context.Context, target Target) (*Reader, error) {
	feed, err := target.Node.Audit(ctx, cluster.AuditMark{})
	return &Reader{Target: target, since: feed.End}, err
}

// Records returns the kernel's records from the case's start on, diagnoses included. If the node is too busy to answer, it returns those
// that the verdict rests on.
func (r *Reader) Records(ctx context.Context) string {
	_, _ = r.events(ctx)
	return r.records
}

// tiedEvent is an event and the container that caused it, which is the zero value for one of the node's own.
type tiedEvent struct {
	selinux.AuditEvent
	cluster.AuditedContainer
}

func (r *Reader) events(ctx context.Context) ([]tiedEvent, error) {
	feed, err := r.Node.Audit(ctx, r.since)
	if err == nil {
		r.records = feed.Records
	}
	return tie(feed), err
}

// tie finds each event's container by its audit session. A denial outside a system call has no session, but its categories still identify
// the pod.
func tie(feed cluster.AuditFeed) []tiedEvent {
	var tied []tiedEvent
	for _, event := range selinux.ParseAudit(feed.Records) {
		container, known := feed.Sessions[event.Record("SYSCALL").Fields["ses"]]
		if context := event.Record("AVC").Fields["scontext"]; !known && strings.Contains(context, ",c") {
			for _, candidate := range feed.Sessions {
				if candidate.Context == context {
					container = cluster.AuditedContainer{Pod: candidate.Pod, Context: context}
				}
			}
		}
		tied = append(tied, tiedEvent{event, container})
	}
	return tied
}

func (e tiedEvent) denials() []violation.Violation {
	return inContainer(e.Name, e.Denials())
}

func inContainer(name string, found []violation.Violation) []violation.Violation {
	for i := 0; name != "" && i < len(found); i++ {
		found[i].Containers = []string{name}
	}
	return found
}

func ofContainer(events []tiedEvent, pod *corev1.Pod, container string) []tiedEvent {
	return slices.DeleteFunc(events, func(event tiedEvent) bool { return event.Pod != kube.KubeletUID(pod) || event.Name != container })
}

// Denials returns what the kernel has denied each pod, enforced or not, by the pod's UID.
func (r *Reader) Denials(ctx context.Context, pods []*corev1.Pod) (map[types.UID][]violation.Violation, error) {
	events, err := r.events(ctx)
	denials := map[types.UID][]violation.Violation{}
	for _, pod := range pods {
		for _, event := range events {
			if event.Pod == kube.KubeletUID(pod) {
				denials[pod.UID] = append(denials[pod.UID], event.denials()...)
			}
		}
	}
	return denials, err
}

// Explain returns the violations that stop a failed container: the kernel's denials, and those in its output that no denial accounts for.
func (r *Reader) Explain(ctx context.Context, failure observe.Failure) ([]violation.Violation, error) {
	events, err := r.events(ctx)
	if err != nil {
		return nil, err
	}
	events = slices.DeleteFunc(events, func(event tiedEvent) bool {
		return event.ID == "" || !strings.HasSuffix(failure.ContainerID, "/"+event.ID)
	})
	explained, silent := explain(events, failure.Output, failure.Violations)
	if silent != nil {
		r.suspects = append(r.suspects, suspect{pod: failure.Pod, container: failure.Container, event: silent})
	}
	return explained, nil
}

// explain also returns the event of a silent denial.
func explain(events []tiedEvent, output string, found []violation.Violation) (explained []violation.Violation, silent selinux.AuditEvent) {
	for _, event := range events {
		explained = append(explained, slices.DeleteFunc(event.denials(), func(denial violation.Violation) bool { return !*denial.Enforced })...)
	}
	last, failed := culprit(events, output, slices.ContainsFunc(found, isEACCES))
	// One error that an AVC explains does not explain another.
	unexplained := slices.DeleteFunc(slices.Clone(events), func(event tiedEvent) bool { return len(event.SilentDenial()) == 0 })
	if other, named := culprit(unexplained, output, false); named {
		last = other
	}
	suspicion := inContainer(last.Name, last.SilentDenial())
	if len(suspicion) > 0 {
		explained = append(explained, suspicion...)
		silent = last.AuditEvent
	}
	if isAccounted := silent != nil || len(last.Denials()) > 0 && len(explained) > 0 || !failed && len(explained) > 0; isAccounted {
		found = slices.DeleteFunc(slices.Clone(found), isEACCES)
	}
	return append(explained, found...), silent
}

func isEACCES(found violation.Violation) bool {
	return found.Source == violation.Runtime && found.Rule == "permissionDenied"
}

// culprit returns the EACCES that a container failed with. Programs ignore many, so it takes the last whose path is in the output. If there
// is none but the output complains of an EACCES, it takes the last of all.
func culprit(events []tiedEvent, output string, complains bool) (tiedEvent, bool) {
	events = slices.DeleteFunc(slices.Clone(events), func(event tiedEvent) bool { return !event.IsEACCES() })
	for _, event := range slices.Backward(events) {
		if path := event.Path().Fields["name"]; len(path) > 1 && strings.Contains(output, path) {
			return event, true
		}
	}
	if complains && len(events) > 0 {
		return events[len(events)-1], true
	}
	return tiedEvent{}, false
}
