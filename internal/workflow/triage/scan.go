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
	// windowBytes is how much text is read at a time. The last longestMessage bytes are read again with the next window.
	windowBytes = 512 << 10
	// reach is the length of the longest message.
	longestMessage = 32 << 10
	// lookBack is how far before a message its context, such as the pod's name, can start.
	lookBack = 400
)

// Scan reads a text to its end. Its memory grows with the number of different messages, and not with the text.
// While a live source has nothing to read, Scan calls early with the whole messages so far, some of them repeatedly. early may be nil.
func Scan(source io.Reader, early func(Message)) (Report, error) {
	s := &scanner{seen: map[string]int{}, audit: auditLog{denials: map[denial]bool{}, suspects: map[string]Message{}}}
	lines := newLineReader(source)
	for {
		next, err := lines.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return Report{}, err
		}
		s.clues.read(next.text, next.number)
		s.window = append(s.window, next)
		s.size += len(next.text) + 1
		switch {
		case s.size >= windowBytes:
			s.advance()
		case early != nil && lines.isIdle():
			s.preview(early)
		}
	}
	s.read(len(s.window))
	return s.finish(), nil
}

type scanner struct {
	window []line
	size   int
	// done is how many lines at the start of the window have been read already, and are kept only as context.
	done     int
	messages []Message
	// seen has the index of each message, by its identity.
	seen  map[string]int
	known Register
	audit auditLog
	clues Clues
}

// advance reads the messages that start early enough in the window to end in it.
func (s *scanner) advance() {
	limit := len(s.window)
	for ahead := 0; limit > s.done+1 && ahead < longestMessage; ahead += len(s.window[limit].text) + 1 {
		limit--
	}
	limit = max(limit, s.read(limit))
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

// read collects the messages that start before the line limit, and returns the index of the line on which the last one ends.
func (s *scanner) read(limit int) (through int) {
	p := newPassage(s.window)
	for _, found := range p.sightings(p.startOf(s.done), p.startOf(limit)) {
		through = max(through, p.indexAt(found.end-1))
		if found.isRecord {
			s.addAll(s.audit.add(p.describe(found)))
		} else {
			s.addAll([]Message{p.describe(found)})
		}
	}
	return through
}

func (s *scanner) addAll(messages []Message) {
	for _, message := range messages {
		if isEACCES(message) {
			s.audit.suspect(message)
			continue
		}
		key := message.identity(&s.known)
		index, isRepeat := s.seen[key]
		switch {
		case !isRepeat:
			index = len(s.messages)
			s.seen[key] = index
			s.messages = append(s.messages, message)
		case message.Violations[0].Rule == selinux.SilentDenial:
			s.preferTelling(message)
		}
		s.messages[index].addOwner(message.Pod)
	}
}

// preferTelling puts a silent denial of a program's own file in the place of one that the program did without.
func (s *scanner) preferTelling(message Message) {
	index := slices.IndexFunc(s.messages, func(kept Message) bool { return kept.Violations[0].Rule == selinux.SilentDenial })
	if selinux.AccessOf(s.messages[index].Violations[0]).IsIncidental() && !selinux.AccessOf(message.Violations[0]).IsIncidental() {
		s.messages[index] = message
	}
}

// preview passes the messages so far to early, except those that later text could still complete or explain.
func (s *scanner) preview(early func(Message)) {
	for _, message := range s.messages {
		if !message.Cut {
			early(message)
		}
	}
	p := newPassage(s.window)
	for _, found := range p.sightings(p.startOf(s.done), len(p.text)) {
		message := p.describe(found)
		if found.isRecord {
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
	return Report{Messages: s.messages, Clues: s.clues}
}
