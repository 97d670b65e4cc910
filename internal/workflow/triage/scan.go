package triage

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/selinux"
)

const (
	// windowBytes of text are read at a time, of which the last reach are read again with what follows them.
	windowBytes = 512 << 10
	// reach is the length of the longest message.
	reach = 32 << 10
	// lookBack is how far before a message its envelope can start.
	lookBack = 400
)

// Scan reads a text to its end. Its memory grows with the number of different messages, and not with the text.
// While a live source has nothing to read, early gets the whole messages so far, some of them again. It may be nil.
func Scan(source io.Reader, early func(Message)) (Report, error) {
	s := &scanner{seen: map[string]bool{}}
	lines := newLineReader(source)
	for {
		next, err := lines.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return Report{}, err
		}
		s.window = append(s.window, next)
		s.size = s.size + len(next.text) + 1
		switch {
		case s.size >= windowBytes:
			s.advance()
		case early != nil && lines.isIdle():
			s.preview(early)
		}
	}
	s.read(s.window, len(s.window))
	return s.finish(), nil
}

type scanner struct {
	window []line
	size   int
	// done is how many of the window's lines are only there to be looked back at.
	done     int
	messages []Message
	seen     map[string]bool
	audit    auditLog
}

// advance reads the messages that start early enough in the window to end in it.
func (s *scanner) advance() {
	limit := len(s.window)
	for ahead := 0; limit > s.done+1 && ahead < reach; ahead += len(s.window[limit].text) + 1 {
		limit--
	}
	limit = max(limit, s.read(s.window, limit))
	keep := limit
	for behind := 0; keep > 0 && behind < lookBack; behind += len(s.window[keep].text) + 1 {
		keep--
	}
	s.window = slices.Clone(s.window[keep:])
	s.done = limit - keep
	s.size = 0
	for _, kept := range s.window[s.done:] {
		s.size += len(kept.text) + 1
	}
}

// read takes the messages that start before a line, and returns the number of lines up to the end of the last.
func (s *scanner) read(lines []line, limit int) (through int) {
	p := newPassage(lines)
	for _, found := range p.sightings(p.startOf(s.done), p.startOf(limit)) {
		through = max(through, p.indexAt(found.end-1))
		if found.record {
			s.addAll(s.audit.add(p.describe(found)))
		} else if !s.seen[found.identity()] {
			s.addAll([]Message{p.describe(found)})
		}
	}
	return through
}

func (s *scanner) addAll(messages []Message) {
	for _, message := range messages {
		if key := message.identity(); isEACCES(message) {
			s.audit.suspect(message)
		} else if !s.seen[key] {
			s.messages = append(s.messages, message)
			s.seen[key] = true
		}
	}
}

// preview leaves out what later text could still complete or explain.
func (s *scanner) preview(early func(Message)) {
	for _, message := range s.messages {
		if !message.Cut {
			early(message)
		}
	}
	p := newPassage(s.window)
	for _, found := range p.sightings(p.startOf(s.done), len(p.text)) {
		message := p.describe(found)
		if found.record {
			message.Violations = slices.DeleteFunc(selinux.FromAudit(message.Text), func(one violation.Violation) bool { return one.Rule == selinux.SilentDenial })
		}
		if !message.Cut && !isEACCES(message) && len(message.Violations) > 0 {
			early(message)
		}
	}
}

func (s *scanner) finish() Report {
	s.addAll(s.audit.settle(len(s.audit.records)))
	s.messages = append(s.messages, s.audit.unexplained()...)
	slices.SortStableFunc(s.messages, func(a, b Message) int { return cmp.Compare(a.Line, b.Line) })
	return Report{Messages: s.messages}
}
