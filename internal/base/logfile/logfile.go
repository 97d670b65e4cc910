// Package logfile opens the logs of a cluster's components, and quotes them in errors.
package logfile

import (
	"os"
	"slices"
	"strings"
)

const tailLines = 3

// Open opens a log for appending, and creates it if it does not exist.
func Open(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
}

// Tail returns the lines of a component's log that best explain why it ended.
func Tail(path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	// Old releases follow a fatal line with their whole usage text, or with every goroutine's stack.
	for _, line := range slices.Backward(lines) {
		if strings.HasPrefix(line, "Error: ") || strings.HasPrefix(line, "panic: ") {
			return line
		}
	}
	return strings.Join(lines[max(len(lines)-tailLines, 0):], "\n")
}
