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

// Name is the file's, without its folder and its suffix.
func (m PolicyModule) Name() string {
	name := strings.TrimSuffix(filepath.Base(m.File), ".bz2")
	return strings.TrimSuffix(name, filepath.Ext(name))
}

// PolicyChange is how a policy differs from a node's own.
type PolicyChange struct {
	// Modules add to the policy's, or replace those of their name.
	Modules []PolicyModule
	// ShowHidden leaves out the dontaudit rules.
	ShowHidden bool
}
