package testenv

import (
	"os"
	"os/exec"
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
