package artifacts

import (
	"errors"
	"io"
	"os"
)

// Withdraw deletes gauntlet's own files of these names at once, and holds them open so that restore can put them back.
// However the process ends, it leaves them only by calling that.
func (f *Folder) Withdraw(names ...string) (restore func() error, _ error) {
	held := map[string]*os.File{}
	var faults []error
	for _, name := range names {
		if !f.Owns(name) {
			continue
		}
		file, err := os.Open(f.path(name))
		if err == nil {
			held[name] = file
			err = os.Remove(f.path(name))
		}
		faults = append(faults, err)
	}
	return func() error {
		var faults []error
		for name, file := range held {
			if _, err := os.Lstat(f.path(name)); err != nil {
				content, err := io.ReadAll(file)
				faults = append(faults, err, WriteWhole(f.path(name), content))
			}
			file.Close()
		}
		return errors.Join(faults...)
	}, errors.Join(faults...)
}
