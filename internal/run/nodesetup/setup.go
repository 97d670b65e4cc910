// Package nodesetup changes nodes for one case, and undoes that for the next.
package nodesetup

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/base/pki"
	"github.com/gauntlet-e2e/gauntlet/internal/input/setup"
)

//go:embed put-file.sh
var putFileScript string

//go:embed noexec.sh
var noexecScript string

// Change is a set-up that has been applied, wholly or in part. The zero value has changed nothing.
type Change struct {
	// undo is in the order of the changes.
	undo []func(context.Context) error
}

// Apply sets the nodes up.
func (c *Change) Apply(ctx context.Context, nodes []cluster.Node, setup setup.Nodes) error {
	for _, node := range nodes {
		on := nodeChange{Change: c, node: node, setup: setup}
		// A file may have a label from a module, and a user as its owner.
		for _, step := range []func(context.Context) error{on.loadModules, on.setBooleans, on.addUsers, on.putFiles, on.forbidExec, on.setUmask, on.setMode} {
			if err := step(ctx); err != nil {
				return fmt.Errorf("setting up the node %s: %w", node.Name(), err)
			}
		}
	}
	return nil
}

// Undo makes the nodes as they were. After an error, no other case may use them.
func (c *Change) Undo(ctx context.Context) error {
	for _, undo := range slices.Backward(c.undo) {
		if err := undo(ctx); err != nil {
			return fmt.Errorf("undoing the nodes' set-up: %w", err)
		}
	}
	c.undo = nil
	return nil
}

type nodeChange struct {
	*Change
	node  cluster.Node
	setup setup.Nodes
}

func (n nodeChange) run(ctx context.Context, command ...string) error {
	_, err := n.node.Exec(ctx, nil, command...)
	return err
}

func (n nodeChange) undoWith(command ...string) {
	n.undo = append(n.undo, func(ctx context.Context) error { return n.run(ctx, command...) })
}

func (n nodeChange) loadModules(ctx context.Context) error {
	if len(n.setup.Modules) == 0 && !n.setup.ShowHidden {
		return nil
	}
	node, ok := n.node.(cluster.SELinuxNode)
	if !ok {
		return errors.New("it has no SELinux policy to add modules to")
	}
	n.undo = append(n.undo, func(ctx context.Context) error { return node.LoadPolicy(ctx, profile.PolicyChange{}) })
	return node.LoadPolicy(ctx, profile.PolicyChange{Modules: n.setup.Modules, ShowHidden: n.setup.ShowHidden})
}

func (n nodeChange) setBooleans(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(n.setup.Booleans)) {
		// The file has the value in force, and then the pending one.
		before, err := n.node.Exec(ctx, nil, "head", "--bytes=1", "/sys/fs/selinux/booleans/"+name)
		if err != nil {
			return fmt.Errorf("the policy has no boolean %s: %w", name, err)
		}
		n.undoWith("setsebool", name, string(before))
		if err := n.run(ctx, "setsebool", name, fmt.Sprint(n.setup.Booleans[name])); err != nil {
			return err
		}
	}
	return nil
}

func (n nodeChange) addUsers(ctx context.Context) error {
	for _, user := range n.setup.Users {
		for file, line := range map[string]string{
			"/etc/passwd": fmt.Sprintf("%s:x:%d:%[2]d::/:/usr/sbin/nologin\n", user.Name, user.ID),
			"/etc/group":  fmt.Sprintf("%s:x:%d:\n", user.Name, user.ID),
		} {
			before, err := n.node.Exec(ctx, nil, "cat", file)
			if err != nil {
				return err
			}
			if strings.Contains("\n"+string(before), "\n"+user.Name+":") {
				return fmt.Errorf("%s has %s already; leave the user out, or choose another name", file, user.Name)
			}
			write := func(ctx context.Context, content string) error {
				_, err := n.node.Exec(ctx, strings.NewReader(content), "tee", file)
				return err
			}
			n.undo = append(n.undo, func(ctx context.Context) error { return write(ctx, string(before)) })
			if err := write(ctx, string(before)+line); err != nil {
				return err
			}
		}
	}
	return nil
}

func (n nodeChange) putFiles(ctx context.Context) error {
	umask := setup.DefaultUmask
	if n.setup.Umask != nil {
		umask = *n.setup.Umask
	}
	for _, file := range n.setup.Files {
		if file.KeyPair {
			pair, err := pki.Throwaway(n.node.Name())
			if err != nil {
				return err
			}
			file.Content = pair.PEM()
		}
		created, err := n.node.Exec(ctx, bytes.NewReader(file.Content),
			"sh", "-c", putFileScript, "put-file", file.Path, fmt.Sprintf("%03o", umask), file.Owner, file.Mode, file.Label)
		if len(created) > 0 {
			n.undoWith("rm", "--recursive", "--force", "--one-file-system", "--", string(created))
		} else {
			n.undo = append(n.undo, func(context.Context) error {
				return errors.New(file.Path + " was there before the case, which changed it")
			})
		}
		if err != nil {
			return fmt.Errorf("%s: %w", file.Path, err)
		}
	}
	return nil
}

func (n nodeChange) forbidExec(ctx context.Context) error {
	for _, folder := range n.setup.NoExec {
		changed, err := n.node.Exec(ctx, nil, "sh", "-c", noexecScript, "noexec", folder)
		for line := range strings.Lines(string(changed)) {
			if mount, isNew := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "new "); isNew {
				// Pods may have mounted volumes below it since, so it stays, and the node serves no other case.
				n.undo = append(n.undo, func(context.Context) error { return errors.New(mount + " has become a mount of its own") })
			} else {
				n.undoWith("mount", "--options=remount,bind,exec", mount)
			}
		}
		if err != nil {
			return fmt.Errorf("%s: %w", folder, err)
		}
	}
	return nil
}

func (n nodeChange) setUmask(ctx context.Context) error {
	if n.setup.Umask == nil {
		return nil
	}
	images := func(ctx context.Context) ([]byte, error) {
		return n.node.Exec(ctx, nil, "ctr", "-n", "k8s.io", "images", "list", "--quiet")
	}
	before, err := images(ctx)
	if err != nil {
		return err
	}
	n.undo = append(n.undo, func(ctx context.Context) error {
		if after, err := images(ctx); err != nil || !bytes.Equal(before, after) {
			return cmp.Or(err, errors.New("an image was unpacked with the case's umask, and keeps it"))
		}
		return n.node.RestartRuntime(ctx, setup.DefaultUmask)
	})
	return n.node.RestartRuntime(ctx, *n.setup.Umask)
}

func (n nodeChange) setMode(ctx context.Context) error {
	if !n.setup.Permissive {
		return nil
	}
	n.undoWith("setenforce", "1")
	return n.run(ctx, "setenforce", "0")
}
