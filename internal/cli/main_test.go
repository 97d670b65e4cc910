package cli

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

// programVariable holds the path of the program under test, built as a user builds it.
const programVariable = "GAUNTLET_TEST_PROGRAM"

func TestMain(m *testing.M) {
	// These tests run the built program, and most of them start a cluster.
	flag.Parse()
	if testing.Short() {
		return
	}
	dir, err := os.MkdirTemp("", "gauntlet-test-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	program := filepath.Join(dir, "gauntlet")
	if output, err := exec.Command("go", "build", "-ldflags=-w", "-o", program, testenv.Root("cmd", "gauntlet")).CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building the program: %v\n%s", err, output))
	}
	// The tests name the version that can be had everywhere.
	if err := errors.Join(os.Setenv(programVariable, program), os.Setenv("GAUNTLET_DEFAULT_KUBERNETES", release.FallbackKubernetes)); err != nil {
		panic(err)
	}
	m.Run()
}

// workplace is a folder far from the checkout, with a temporary folder of its own.
type workplace struct {
	*WithT
	t   *testing.T
	dir string
}

func newWorkplace(t *testing.T, files map[string]string) workplace {
	w := workplace{WithT: NewWithT(t), t: t, dir: testenv.WriteFiles(t, files)}
	w.Expect(os.Mkdir(w.path("tmp"), 0o700)).To(Succeed())
	return w
}

func (w workplace) path(parts ...string) string {
	return filepath.Join(append([]string{w.dir}, parts...)...)
}

func (w workplace) command(arguments ...string) *exec.Cmd {
	command := exec.Command(os.Getenv(programVariable), arguments...)
	command.Dir = w.dir
	command.Env = append(os.Environ(), "TMPDIR="+w.path("tmp"), "GAUNTLET_STATE="+w.path("state"))
	return command
}

type finished struct {
	Status         int
	Stdout, Stderr string
}

func (w workplace) run(arguments ...string) finished {
	return w.finish(w.command(arguments...))
}

func (w workplace) finish(command *exec.Cmd) finished {
	var stdout, stderr strings.Builder
	command.Stdout = &stdout
	command.Stderr = &stderr
	_ = command.Run()
	w.expectNothingLeft()
	return finished{Status: command.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}
}

func (w workplace) expectNothingLeft() {
	w.Expect(testenv.ProcessesIn(w.dir)).To(BeEmpty())
	w.Expect(os.ReadDir(w.path("tmp"))).To(BeEmpty())
	w.Expect(filepath.Glob(w.path("state", "*"))).To(BeEmpty())
}

func (w workplace) read(parts ...string) string {
	data, err := os.ReadFile(w.path(parts...))
	w.Expect(err).NotTo(HaveOccurred())
	return string(data)
}

func (w workplace) results() ([]result.Result, error) {
	var results resultfile.Results
	data, err := os.ReadFile(w.path("artifacts", "results.json"))
	if err == nil {
		err = json.Unmarshal(data, &results)
	}
	return results.Results, err
}
