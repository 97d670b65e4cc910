package triage

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// sighting is a message in a passage.
type sighting struct {
	Message
	start, end int
	// refusal is set where the text comes after "is forbidden: ", and record for one of the audit system, which has no violations yet.
	refusal, record bool
	// isFree is set for a message whose end is a guess, so that another may start inside it.
	isFree bool
}

// form is a kind of message. Its reader is given each offset at which one of its squashed anchors is.
type form struct {
	anchors []string
	read    func(at int) (sighting, bool)
}

func (p *passage) forms() []form {
	return slices.Concat(p.psaForms(), p.fieldForms(), p.policyForms(), p.kyvernoForms(), p.nodeForms(), p.auditForms(), p.runtimeForms())
}

// sightings returns the messages whose anchors are between two offsets.
func (p *passage) sightings(from, to int) (found []sighting) {
	type hit struct{ at, form int }
	var hits []hit
	forms := p.forms()
	for i, one := range forms {
		for _, anchor := range one.anchors {
			for at := from; at < to; at++ {
				distance := strings.Index(p.text[at:], anchor)
				if at += distance; distance < 0 || at >= to {
					break
				}
				hits = append(hits, hit{at, i})
			}
		}
	}
	slices.SortFunc(hits, func(a, b hit) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.form, b.form)) })
	taken := 0
	for _, next := range hits {
		if next.at < taken {
			continue
		}
		if one, ok := forms[next.form].read(next.at); ok {
			taken = next.at + 1
			if !one.isFree {
				taken = max(taken, one.end)
			}
			if one.record || len(one.Violations) > 0 {
				found = append(found, one)
			}
		}
	}
	return found
}

// parsed gives the sighting what a parser found in its text, which may have had to be completed for that parser.
func (s sighting) parsed(found []violation.Violation, completed string) (sighting, bool) {
	for i := range found {
		if found[i].Message == completed {
			found[i].Message = s.Text
		}
	}
	s.Violations = found
	return s, true
}

var (
	refusedPodPattern  = regexp.MustCompile(`pods?["']?([a-z0-9][a-z0-9.-]*)["']?isforbidden:$`)
	controllerPattern  = regexp.MustCompile(`.*(?:in(StatefulSet)|(replicaset|daemonset|statefulset|job|replication)(?:-controller|controller/|/))`)
	requestPathPattern = regexp.MustCompile(`/namespaces/([a-z0-9-]+)/pods`)
)

// describe adds where the message is, and what the text before it says of its pod.
func (p *passage) describe(s sighting) Message {
	before := p.behind(s.start, lookBack)
	if s.refusal {
		before = p.text[p.previous(s.start, paragraph, lookBack):s.start]
		if match := refusedPodPattern.FindStringSubmatch(before); match != nil {
			bare := s.Text
			s.Pod, s.Text, s.start = match[1], fmt.Sprintf("pods %q is forbidden: %s", match[1], bare), s.start-len(match[0])
			s, _ = s.parsed(s.Violations, bare)
		}
		if match := controllerPattern.FindStringSubmatch(before); match != nil {
			s.Controller = map[string]string{
				"replicaset": "ReplicaSet", "daemonset": "DaemonSet", "statefulset": "StatefulSet", "job": "Job", "replication": "ReplicationController",
			}[strings.ToLower(match[1]+match[2])]
		}
	}
	if match := requestPathPattern.FindStringSubmatch(before); match != nil && s.refusal {
		s.Namespace = match[1]
	}
	s.Line = p.lines[p.indexAt(s.start)].number
	s.EndLine = p.lines[p.indexAt(s.end-1)].number
	return s.Message
}
