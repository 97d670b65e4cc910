//go:build nodes

package qemu

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

// Where there is no KVM, or one that does not work, trying it first must lead to emulation.
func TestGuestBootsWithOrWithoutKVMAndReachesTheHostIfAsked(t *testing.T) {
	g := NewWithT(t)
	image := testenv.Guest(t)
	dir := t.TempDir()
	machine, err := boot(t.Context(), Config{
		Kernel: filepath.Join(image, "kernel"), Disk: filepath.Join(image, "disk"), Scratch: dir, Network: true, Console: filepath.Join(dir, "console"),
	}, true)
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(machine.Stop()).To(Succeed()) })
	t.Log("emulated:", machine.Emulated)

	g.Expect(machine.Exec(t.Context(), nil, "printf", "[%s]", "two words", "$HOME; it's")).To(BeEquivalentTo("[two words][$HOME; it's]"))
	_, err = machine.Exec(t.Context(), nil, "cat", "/absent")
	g.Expect(err).To(MatchError(ContainSubstring("No such file")))

	server, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	g.Expect(err).NotTo(HaveOccurred())
	defer server.Close()
	go func() {
		if client, err := server.Accept(); err == nil {
			fmt.Fprint(client, "the host")
			client.Close()
		}
	}()
	g.Expect(machine.Exec(t.Context(), nil, "connect-out", "10.244.0.0/24")).Error().NotTo(HaveOccurred())
	connection, err := machine.Dial(t.Context(), fmt.Sprint("10.0.2.2:", server.Addr().(*net.TCPAddr).Port))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(io.ReadAll(connection)).To(BeEquivalentTo("the host"))
	g.Expect(os.ReadDir(dir)).To(HaveLen(1), "the disk's changes are in no named file")
}
