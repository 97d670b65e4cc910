package triage

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
)

// sighting is a message that was found in a passage, between two offsets.
type sighting struct {
	Message
	start, end int
	// isRefusal is set for a text that follows "is forbidden: ". isRecord is set for an audit record, which has no violations yet.
	isRefusal, isRecord bool
	// isEndGuessed is set for a message whose end is a guess, so that another may start inside it.
	isEndGuessed bool
}

// form is a kind of message. read is called at each offset where one of the anchors is. Anchors have no spaces, like the passage.
type form struct {
	anchors []string
	read    func(at int) (sighting, bool)
}

func (p *passage) forms() []form {
	return slices.Concat(p.psaForms(), p.fieldForms(), p.policyForms(), p.kyvernoForms(), p.nodeForms(), p.auditForms(), p.alertForms(), p.runtimeForms())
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
				at += distance
				if distance < 0 || at >= to {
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
			if !one.isEndGuessed {
				taken = max(taken, one.end)
			}
			if one.isRecord || len(one.Violations) > 0 {
				found = append(found, one)
			}
		}
	}
	return found
}

// parsed stores the violations that a parser found in completed, which is the sighting's text with any missing parts supplied.
// The violations get the sighting's own text as their message.
func (s sighting) parsed(found []violation.Violation, completed string) (sighting, bool) {
	for i := range found {
		if found[i].Message == completed {
			found[i].Message = s.Text
		}
	}
	s.Violations = found
	return s, true
}

// parsedAsRefusal is parsed, for a text that is worded as the API server refuses an object.
func (s sighting) parsedAsRefusal(completed string) (sighting, bool) {
	return s.parsed(rules.FromRefusal(completed, release.Version{}), completed)
}

var (
	refusedPodPattern  = regexp.MustCompile(`pods?["']?([a-z0-9][a-z0-9.-]*)["']?isforbidden:$`)
	controllerPattern  = regexp.MustCompile(`.*(?:in(StatefulSet)|(replicaset|daemonset|statefulset|job|replication)(?:-controller|controller/|/))`)
	requestPathPattern = regexp.MustCompile(`/namespaces/([a-z0-9-]+)/pods`)
)

// describe adds where the message is, and what the text before it says of its pod.
func (p *passage) describe(s sighting) Message {
	if s.isRefusal {
		before := p.text[p.previous(s.start, paragraph, lookBack):s.start]
		if match := refusedPodPattern.FindStringSubmatch(before); match != nil {
			bare := s.Text
			s.Pod = match[1]
			s.Text = fmt.Sprintf("pods %q is forbidden: %s", s.Pod, bare)
			s.start -= len(match[0])
			s, _ = s.parsed(s.Violations, bare)
		}
		if match := controllerPattern.FindStringSubmatch(before); match != nil {
			s.Controller = map[string]string{
				"replicaset": "ReplicaSet", "daemonset": "DaemonSet", "statefulset": "StatefulSet", "job": "Job", "replication": "ReplicationController",
			}[strings.ToLower(match[1]+match[2])]
		}
		if match := requestPathPattern.FindStringSubmatch(before); match != nil {
			s.Namespace = match[1]
		}
	}
	s.Line = p.lines[p.indexAt(s.start)].number
	s.EndLine = p.lines[p.indexAt(s.end-1)].number
	for at := s.start; at < s.end; {
		end := min(p.next(at, broken|newline), s.end)
		s.Lines = append(s.Lines, strings.Clone(p.text[at:end]))
		at = end
	}
	return s.Message
}
