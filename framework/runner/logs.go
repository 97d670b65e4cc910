package runner

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const maskInterval = time.Second

// maskedLogs says how far each component's log has been searched, by its name.
type maskedLogs struct {
	mutex   sync.Mutex
	offsets map[string]int64
}

func (s *Session) hideInShared(text string) string {
	return s.allValues.Hide(s.secrets.Hide(text))
}

// keepMasking goes through the logs as they grow, so that they are clean while a cluster is kept, and after a kill.
func (s *Session) keepMasking() {
	for ticks := time.Tick(maskInterval); ; {
		select {
		case <-ticks:
			_ = s.maskLogs() // hideInLogs goes through them again, and reports a fault that lasts
		case <-s.life.Done():
			return
		}
	}
}

func (s *Session) maskLogs() error {
	return s.eachLog(func(path string) error {
		log, err := os.OpenFile(path, os.O_RDWR, 0)
		if err != nil {
			return err
		}
		defer log.Close()
		offset := s.masked.offsets[path]
		added, err := io.ReadAll(io.NewSectionReader(log, offset, 1<<62))
		added = added[:bytes.LastIndexByte(added, '\n')+1]
		s.masked.offsets[path] += int64(len(added))
		if err != nil || s.hideInShared(string(added)) == string(added) {
			return err
		}
		// The component is appending to the file, so each line has to keep its length.
		var masked strings.Builder
		for line := range strings.SplitSeq(string(added[:len(added)-1]), "\n") {
			masked.WriteString((s.hideInShared(line) + strings.Repeat(" ", len(line)))[:len(line)] + "\n")
		}
		_, err = log.WriteAt([]byte(masked.String()), offset)
		return err
	})
}

// hideInLogs comes once the components have stopped writing. It changes each file in place, since the cases' folders have links to it.
func (s *Session) hideInLogs() error {
	return s.eachLog(func(path string) error {
		content, err := os.ReadFile(path)
		if hidden := s.hideInShared(string(content)); err == nil && hidden != string(content) {
			s.masked.offsets[path] = int64(len(hidden))
			return os.WriteFile(path, []byte(hidden), 0o644)
		}
		return nil
	})
}

func (s *Session) eachLog(visit func(path string) error) error {
	if s.options.Artifacts == "" {
		return nil
	}
	s.masked.mutex.Lock()
	defer s.masked.mutex.Unlock()
	if s.masked.offsets == nil {
		s.masked.offsets = map[string]int64{}
	}
	logs, _ := os.ReadDir(s.logDir) // a start may have failed before there was one
	var faults []error
	for _, log := range logs {
		if !log.IsDir() {
			faults = append(faults, visit(filepath.Join(s.logDir, log.Name())))
		}
	}
	return errors.Join(faults...)
}
