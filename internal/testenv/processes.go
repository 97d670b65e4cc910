package testenv

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Process is a running program.
type Process struct {
	ID        int
	Arguments []string
}

// ProcessesIn returns the processes whose working folder is in dir. A test that gives its programs a folder of their
// own finds them, and no others, this way.
func ProcessesIn(dir string) []Process {
	entries, _ := os.ReadDir("/proc")
	var found []Process
	for _, entry := range entries {
		id, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		folder, err := os.Readlink(filepath.Join("/proc", entry.Name(), "cwd"))
		if err != nil || !strings.HasPrefix(folder+"/", dir+"/") {
			continue
		}
		arguments, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), "cmdline"))
		found = append(found, Process{ID: id, Arguments: strings.Split(string(arguments), "\x00")})
	}
	return found
}

// FindProcess returns the id of a process in dir that has an argument ending in name, or 0.
func FindProcess(dir, name string) int {
	for _, process := range ProcessesIn(dir) {
		for _, argument := range process.Arguments[:min(2, len(process.Arguments))] {
			if strings.HasSuffix(argument, name) {
				return process.ID
			}
		}
	}
	return 0
}
