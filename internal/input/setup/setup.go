// Package setup describes what a case changes on its nodes: users, files, mounts, the umask and SELinux settings.
package setup

import (
	"fmt"
	"io/fs"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
)

// DefaultUmask is the umask of a node's services when a case sets none.
const DefaultUmask fs.FileMode = 0o022

// Nodes is what one case changes on every node, once the profile has been proved.
type Nodes struct {
	Users []User `json:"users,omitempty"`
	// Umask is for containerd, and for the files that are given no mode.
	Umask *fs.FileMode `json:"umask,omitempty"`
	// Files is sorted by path, so that a folder comes before its content.
	Files []File `json:"files,omitempty"`
	// NoExec are the folders from which no program may run.
	NoExec []string `json:"noexec,omitempty"`

	Modules    []profile.PolicyModule `json:"modules,omitempty"`
	Booleans   map[string]bool        `json:"booleans,omitempty"`
	Permissive bool                   `json:"permissive,omitempty"`
	// ShowHidden turns the policy's dontaudit rules off.
	ShowHidden bool `json:"showHidden,omitempty"`
}

// IsEmpty reports whether the set-up changes nothing.
func (s Nodes) IsEmpty() bool {
	return len(s.Users)+len(s.Files)+len(s.NoExec)+len(s.Modules)+len(s.Booleans) == 0 && s.Umask == nil && !s.Permissive && !s.ShowHidden
}

// User is a user, and a group of the same name and number.
type User struct {
	Name string `json:"name"`
	ID   int    `json:"id"`
}

// File is a file or, if its path ends in a slash, a folder.
type File struct {
	Path    string `json:"path"`
	Content []byte `json:"content,omitempty"`
	// KeyPair fills the file with a new key and its certificate, in PEM.
	KeyPair bool `json:"keyPair,omitempty"`
	// Owner and Mode are as for chown and chmod. Label is an SELinux type or a whole context. Each may be empty.
	Owner string `json:"owner,omitempty"`
	Mode  string `json:"mode,omitempty"`
	Label string `json:"label,omitempty"`
}

// CheckModuleNames refuses two modules with the same name, since the second would silently replace the first.
func CheckModuleNames(modules []profile.PolicyModule) error {
	files := map[string]string{}
	for _, module := range modules {
		if other, repeated := files[module.Name()]; repeated {
			return fmt.Errorf("%s and %s are both the module %s; rename one", other, module.File, module.Name())
		}
		files[module.Name()] = module.File
	}
	return nil
}
