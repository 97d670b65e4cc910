package profile

import (
	"path/filepath"
	"strings"
)

// PolicyModule is a module of SELinux's policy: CIL if its file's name ends in .cil, and otherwise a policy package.
type PolicyModule struct {
	File    string `json:"file"`
	Content []byte `json:"content"`
}

// Name returns the module's file name without its folder and suffix.
func (m PolicyModule) Name() string {
	name := strings.TrimSuffix(filepath.Base(m.File), ".bz2")
	return strings.TrimSuffix(name, filepath.Ext(name))
}

// PolicyChange is a change to a node's SELinux policy. The zero value restores the node's own policy.
type PolicyChange struct {
	// Modules are added to the policy, and replace any modules of the same name.
	Modules []PolicyModule
	// ShowHidden leaves out the dontaudit rules.
	ShowHidden bool
}
