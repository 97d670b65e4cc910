package qemu

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/crypto/ssh"

	"github.com/gauntlet-e2e/gauntlet/internal/base/process"
)

const (
	// silence is how long a guest may leave a keep-alive unanswered before it counts as hung.
	silence = 20 * time.Second
	// ownPaceSilence is the same for a guest whose seconds last longer the busier the host is.
	ownPaceSilence    = 5 * time.Minute
	keepAliveInterval = time.Second
	// exitTimeout is how long to wait for QEMU's exit after the serial line has closed.
	exitTimeout  = time.Second
	consoleLines = 8
)

// Machine is a running guest. It is safe for concurrent use.
type Machine struct {
	Emulated bool

	console string
	qemu    *process.Process
	line    net.Conn
	client  *ssh.Client

	// life ends, with the cause, when the guest dies, hangs or is stopped.
	life context.Context
	end  context.CancelCauseFunc
}

// Life ends, with the cause, when the guest does.
func (m *Machine) Life() context.Context {
	return m.life
}

// Stop kills QEMU.
func (m *Machine) Stop() error {
	m.end(errors.New("the guest was stopped"))
	return m.qemu.Kill()
}

func (m *Machine) withConsole(cause error) error {
	console, _ := os.ReadFile(m.console)
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(string(console), "\r", "")), "\n")
	// A panic is followed by registers, and its cause comes before it.
	if panicked := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "Kernel panic") }); panicked >= 0 {
		lines = lines[:panicked+1]
	}
	return fmt.Errorf("%w; the end of the guest's console: %s", cause, strings.Join(lines[max(len(lines)-consoleLines, 0):], "\n"))
}

// explain returns why the serial line has failed.
func (m *Machine) explain(err error) error {
	select {
	case <-m.life.Done():
		return context.Cause(m.life)
	case <-time.After(exitTimeout):
		return m.withConsole(err)
	}
}

func (m *Machine) watch(patience time.Duration) {
	hung := time.AfterFunc(patience, func() { m.end(m.withConsole(fmt.Errorf("the guest hangs: it has not answered for %s", patience))) })
	defer hung.Stop()
	for pulse := time.Tick(keepAliveInterval); ; <-pulse {
		if _, _, err := m.client.SendRequest("keepalive@openssh.com", true, nil); err != nil {
			m.end(m.explain(fmt.Errorf("the line to the guest failed: %w", err)))
			return
		}
		hung.Reset(patience)
	}
}

// Exec runs a command as root, and returns its standard output. The error has its standard error.
func (m *Machine) Exec(ctx context.Context, input io.Reader, command ...string) ([]byte, error) {
	var output, stderr bytes.Buffer
	err := m.Stream(ctx, input, &output, &stderr, command...)
	// An abandoned command may still be writing.
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return output.Bytes(), fmt.Errorf("%s in the guest: %w: %s", command[0], err, strings.TrimSpace(stderr.String()))
	}
	return output.Bytes(), nil
}

// Stream runs a command to its end. If the context ends first, the command is killed.
func (m *Machine) Stream(ctx context.Context, input io.Reader, output, stderr io.Writer, command ...string) error {
	done := make(chan error, 1)
	go func() {
		session, err := m.client.NewSession()
		if err == nil {
			defer session.Close()
			defer context.AfterFunc(ctx, func() { _ = session.Signal(ssh.SIGKILL) })()
			session.Stdin = input
			session.Stdout = output
			session.Stderr = stderr
			// SSH carries a command only as text for a shell.
			err = session.Run("PATH=/gauntlet/bin:/usr/sbin:/usr/bin exec " + shellescape.QuoteCommand(command))
		}
		done <- err
	}()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case err := <-done:
		if _, exited := errors.AsType[*ssh.ExitError](err); err != nil && !exited {
			return m.explain(err)
		}
		return err
	}
}

// Dial connects from within the guest.
func (m *Machine) Dial(ctx context.Context, address string) (net.Conn, error) {
	return m.client.DialContext(ctx, "tcp", address)
}

// Listen accepts connections to an address of the guest, for as long as it runs.
func (m *Machine) Listen(address string) (net.Listener, error) {
	return m.client.Listen("tcp", address)
}
