package execute

import (
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"
)

func TestAContainersLimitBoundsTheMemory(t *testing.T) {
	root := fstest.MapFS{"proc/meminfo": {Data: []byte("MemTotal: 9999999 kB\nMemAvailable:    4194304 kB\n")}, "sys/fs/cgroup/memory.max": {Data: []byte("max\n")}}
	NewWithT(t).Expect(availableMB(root)).To(BeEquivalentTo(4096))
	root["sys/fs/cgroup/memory.max"].Data = []byte("1073741824\n")
	NewWithT(t).Expect(availableMB(root)).To(BeEquivalentTo(1024))
}
