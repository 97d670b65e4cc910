package repro

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
)

const Dir = "repro"

// CheckNothingIsLost lets the same command run twice.
func CheckNothingIsLost(dir string, files map[string][]byte) error {
	if info, err := os.Stat(dir); dir == "" || errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil || !info.IsDir() {
		return fmt.Errorf("--out: %s is not a folder; name one, or a new one", dir)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if content, err := os.ReadFile(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) && !bytes.Equal(content, files[name]) {
			return fmt.Errorf("--out: %s is there already, and would be replaced; remove it, or name another folder", filepath.Join(dir, name))
		}
	}
	return nil
}

// Write puts the files into dir. That is in the artifacts folder unless out names it.
func Write(sequel execute.FollowUp, out, dir string, files map[string][]byte) error {
	if len(files) == 0 {
		return nil
	}
	// The run has taken its time, and a file may have come since.
	err := CheckNothingIsLost(out, files)
	for name, content := range files {
		if err == nil && out == "" {
			err = sequel.Execution.Folder.Write(Dir+"/"+name, content)
		} else if err == nil {
			err = artifacts.WriteWhole(filepath.Join(dir, name), content)
		}
	}
	if err == nil {
		fmt.Fprintf(sequel.Screen, "\nThe scenario is in %s\n", report.Printable(filepath.Join(dir, ScenarioFile)))
	}
	return err
}
