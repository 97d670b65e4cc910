// Package qemu runs a guest, and talks SSH to it through a serial port. The guest therefore needs no network card, and
// the host opens no port.
package qemu

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/gauntlet-e2e/gauntlet/internal/base/logfile"
	"github.com/gauntlet-e2e/gauntlet/internal/base/process"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

const (
	program = "qemu-system-x86_64"
	// memoryMB is taken from the host only as the guest uses it. Gatekeeper alone requests half.
	memoryMB = 4096
	// kvmTimeout is how long a guest gets to boot with KVM. Inside another virtual machine, /dev/kvm may open and still not work.
	kvmTimeout = 15 * time.Second
)

// Config describes a guest.
type Config struct {
	Kernel, Disk string
	// KeepChanges writes to the disk itself. Otherwise the changes go to an unnamed file in Scratch.
	KeepChanges bool
	Scratch     string
	// Network gives the guest all that the host can reach.
	Network bool
	// OwnPace ties an emulated guest's clock to the work that it has done, so that no time-out of its programs runs out because the
	// host is slow. Its clock then differs from the host's.
	OwnPace bool
	// Console is the log of the guest's console, and of QEMU.
	Console string
}

// Installed returns an error that says what to install if there is no QEMU.
func Installed() error {
	if _, err := exec.LookPath(program); err != nil {
		return errors.New(program + " is not on PATH; install QEMU")
	}
	return nil
}

// Boot returns a guest that runs commands. After an error, which has the end of the console, nothing is left running.
func Boot(ctx context.Context, config Config) (*Machine, error) {
	return boot(ctx, config, HasKVM())
}

func boot(ctx context.Context, config Config, tryKVM bool) (*Machine, error) {
	if tryKVM {
		kvmCtx, cancel := timeout.Within(ctx, kvmTimeout, "booting with KVM")
		defer cancel()
		if machine, err := launch(kvmCtx, config, false); err == nil || ctx.Err() != nil {
			return machine, err
		}
	}
	return launch(ctx, config, true)
}

// HasKVM reports whether this user can open KVM.
func HasKVM() bool {
	device, err := os.OpenFile("/dev/kvm", os.O_RDWR, 0)
	if err != nil {
		return false
	}
	defer device.Close()
	processor, _ := os.ReadFile("/proc/cpuinfo")
	return regexp.MustCompile(`\b(?:vmx|svm)\b`).Match(processor)
}

func (c Config) arguments(emulated bool) []string {
	arguments := []string{"-accel", "kvm", "-cpu", "host", "-smp", strconv.Itoa(min(runtime.NumCPU(), 4))}
	if emulated {
		// This is x86-64-v2. Wider vectors are slower to emulate than to do without.
		// With a second emulated processor, the kernel panics now and then.
		arguments = []string{"-accel", "tcg", "-cpu", "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,+cx16", "-smp", "1"}
		if c.OwnPace {
			arguments = append(arguments, "-icount", "shift=0")
		}
	}
	drive := "if=none,id=disk,format=raw,cache=unsafe,file.filename=" + strings.ReplaceAll(c.Disk, ",", ",,")
	if !c.KeepChanges {
		drive += ",snapshot=on"
	}
	arguments = append(arguments,
		"-machine", "q35", "-m", strconv.Itoa(memoryMB),
		"-nodefaults", "-no-user-config", "-display", "none", "-serial", "stdio",
		// With panic=-1, a kernel that gives up ends QEMU.
		"-no-reboot", "-kernel", c.Kernel,
		"-append", "console=ttyS0 quiet panic=-1 root=/dev/nvme0n1 rootwait=30 rw init=/gauntlet/bin/init mitigations=off "+
			"security=selinux selinux=1 audit=1 audit_backlog_limit=8192 cryptomgr.notests",
		"-drive", drive, "-device", "nvme,drive=disk,serial=gauntlet",
		"-chardev", "socket,id=ssh,fd=3", "-device", "virtio-serial-pci", "-device", "virtserialport,chardev=ssh",
	)
	// The guest knows the serial port as its first virtio device.
	if c.Network {
		arguments = append(arguments, "-netdev", "user,id=out", "-device", "virtio-net-pci,netdev=out")
	}
	return arguments
}

func launch(ctx context.Context, config Config, emulated bool) (*Machine, error) {
	m := &Machine{Emulated: emulated, console: config.Console}
	if err := m.start(config); err != nil {
		return nil, err
	}
	m.life, m.end = context.WithCancelCause(context.WithoutCancel(ctx))
	context.AfterFunc(m.life, func() { m.line.Close() })
	go func() {
		_ = m.qemu.Wait() // the console says more
		m.end(m.withConsole(errors.New("QEMU ended")))
	}()

	stop := context.AfterFunc(ctx, func() { m.end(m.withConsole(context.Cause(ctx))) })
	defer stop()
	// No other process can reach this serial line, so neither end needs to authenticate.
	settings := &ssh.ClientConfig{User: "root", HostKeyCallback: ssh.InsecureIgnoreHostKey()}
	connection, channels, requests, err := ssh.NewClientConn(m.line, "guest", settings)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the guest did not boot: %w", m.explain(err)), m.Stop())
	}
	m.client = ssh.NewClient(connection, channels, requests)
	patience := silence
	if config.OwnPace {
		patience = ownPaceSilence
	}
	go m.watch(patience)
	return m, nil
}

func (m *Machine) start(config Config) error {
	console, err := logfile.Open(config.Console)
	if err != nil {
		return err
	}
	defer console.Close()
	ours, theirs, err := socketPair()
	if err != nil {
		return fmt.Errorf("making the guest's serial line: %w", err)
	}
	defer ours.Close()
	defer theirs.Close()
	if m.line, err = net.FileConn(ours); err != nil {
		return err
	}
	command := exec.Command(program, config.arguments(m.Emulated)...)
	command.Stdout = console
	command.Stderr = console
	command.ExtraFiles = []*os.File{theirs}
	command.Env = append(command.Environ(), "TMPDIR="+config.Scratch)
	if m.qemu, err = process.Start(command, syscall.SIGKILL); err != nil {
		return errors.Join(err, m.line.Close())
	}
	return nil
}

func socketPair() (ours, theirs *os.File, err error) {
	// No program that another goroutine starts may inherit them.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	return os.NewFile(uintptr(ends[0]), "line"), os.NewFile(uintptr(ends[1]), "line"), nil
}
