package execute

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"
)

func TestAContainersLimitBoundsTheMemory(t *testing.T) {
	proc := t.TempDir()
	t.Setenv("HOST_PROC", proc)
	NewWithT(t).Expect(os.WriteFile(filepath.Join(proc, "meminfo"), []byte("MemTotal: 9999999 kB\nMemAvailable:    4194304 kB\n"), 0o600)).To(Succeed())
	root := fstest.MapFS{"sys/fs/cgroup/memory.max": {Data: []byte("max\n")}}
	NewWithT(t).Expect(availableMB(root)).To(BeEquivalentTo(4096))
	root["sys/fs/cgroup/memory.max"].Data = []byte("1073741824\n")
	NewWithT(t).Expect(availableMB(root)).To(BeEquivalentTo(1024))
}
