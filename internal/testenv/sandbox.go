package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// Sandbox returns the socket of the engine that hack/sandbox started. It keeps a test away from any other engine, and
// from any network with a way out.
func Sandbox(t testing.TB) string {
	t.Helper()
	socket, found := strings.CutPrefix(os.Getenv("DOCKER_HOST"), "unix://")
	routes, _ := os.ReadFile("/proc/net/route")
	for route := range strings.Lines(string(routes)) {
		found = found && strings.Fields(route)[1] != "00000000"
	}
	if !found {
		Lacking(t, "this test runs only in hack/sandbox")
	}
	return socket
}

// Guest returns the folder of the guest image that the sandbox has built.
func Guest(t testing.TB) string {
	t.Helper()
	Sandbox(t)
	folder, err := exec.Command("gauntlet", "image", "build", "--provider", "vm").Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(folder))
}

// Docker returns the words that a command of the sandbox's engine prints.
func Docker(t testing.TB, arguments ...string) []string {
	t.Helper()
	output, err := exec.Command("docker", arguments...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, exit.Stderr)
	}
	if err != nil {
		t.Fatal(err)
	}
	return strings.Fields(string(output))
}

// LeavesNothing fails the test if, at its end, the engine has another container or volume, or the host another sysctl.
func LeavesNothing(t testing.TB) {
	t.Helper()
	Sandbox(t)
	read := func() []string {
		found := slices.Concat(Docker(t, "ps", "--all", "--quiet"), Docker(t, "volume", "ls", "--quiet"))
		for _, name := range []string{
			"kernel.panic", "kernel.panic_on_oops", "kernel.keys.root_maxkeys", "vm.overcommit_memory", "fs.file-max", "fs.nr_open", "net.netfilter.nf_conntrack_max",
		} {
			// A module that is not loaded has no entry.
			value, _ := os.ReadFile("/proc/sys/" + strings.ReplaceAll(name, ".", "/"))
			found = append(found, name+"="+string(value))
		}
		return found
	}
	before := read()
	t.Cleanup(func() {
		if after := read(); !slices.Equal(before, after) {
			t.Errorf("the machine had %q, and now has %q", before, after)
		}
	})
}
