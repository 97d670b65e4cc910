package profile

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
)

// DefaultUmask is that of a node's services.
const DefaultUmask fs.FileMode = 0o022

// NodeSetup is what one case changes on every node, once the profile has been proved.
type NodeSetup struct {
	Users []NodeUser `json:"users,omitempty"`
	// Umask is for containerd, and for the files that are given no mode.
	Umask *fs.FileMode `json:"umask,omitempty"`
	// Files has each folder before what is in it.
	Files []NodeFile `json:"files,omitempty"`

	Modules    []PolicyModule  `json:"modules,omitempty"`
	Booleans   map[string]bool `json:"booleans,omitempty"`
	Permissive bool            `json:"permissive,omitempty"`
}

// IsEmpty reports whether the set-up changes nothing.
func (s NodeSetup) IsEmpty() bool {
	return len(s.Users)+len(s.Files)+len(s.Modules)+len(s.Booleans) == 0 && s.Umask == nil && !s.Permissive
}

// NodeUser is a user, and a group of the same name and number.
type NodeUser struct {
	Name string `json:"name"`
	ID   int    `json:"id"`
}

// NodeFile is a file or, if its path ends in a slash, a folder.
type NodeFile struct {
	Path    string `json:"path"`
	Content []byte `json:"content,omitempty"`
	// KeyPair stands for a new key and its certificate, in PEM.
	KeyPair bool `json:"keyPair,omitempty"`
	// Owner and Mode are as for chown and chmod. Label is an SELinux type or a whole context. Each may be empty.
	Owner string `json:"owner,omitempty"`
	Mode  string `json:"mode,omitempty"`
	Label string `json:"label,omitempty"`
}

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

// CheckModuleNames refuses two modules of one name, of which the second would silently replace the first.
func CheckModuleNames(modules []PolicyModule) error {
	files := map[string]string{}
	for _, module := range modules {
		if other, repeated := files[module.Name()]; repeated {
			return fmt.Errorf("%s and %s are both the module %s; rename one", other, module.File, module.Name())
		}
		files[module.Name()] = module.File
	}
	return nil
}

// PolicyChange is how a policy differs from a node's own.
type PolicyChange struct {
	// Modules add to the policy's, or replace those of their name.
	Modules []PolicyModule
	// ShowHidden leaves out the dontaudit rules.
	ShowHidden bool
}
