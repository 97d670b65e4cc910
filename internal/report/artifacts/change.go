package artifacts

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
)

// ErrTaken is wrapped by the error for a name that is not gauntlet's to use.
var ErrTaken = errors.New("gauntlet did not write it, or it was changed since")

func (f *Folder) taken(name string) error {
	return fmt.Errorf("%s is in the way: %w; move it, or name another folder with --artifacts", f.path(name), ErrTaken)
}

// below returns the files at or below a name, symbolic links included.
func (f *Folder) below(name string) (files []string) {
	_ = filepath.WalkDir(f.path(name), func(file string, entry fs.DirEntry, err error) error {
		if !errors.Is(err, fs.ErrNotExist) && (err != nil || !entry.IsDir()) {
			files = append(files, name+filepath.ToSlash(strings.TrimPrefix(file, f.path(name))))
		}
		return nil
	})
	return files
}

// Check returns an error if one of the names, of files or of folders of evidence, has anything that is not gauntlet's.
// It ignores hidden files, such as those that file managers leave.
func (f *Folder) Check(names ...string) error {
	for _, name := range names {
		info, err := os.Lstat(f.path(name))
		if errors.Is(err, syscall.ENOTDIR) {
			return f.taken(f.fileAbove(name))
		}
		if err == nil && info.IsDir() != isEvidenceDir(name) {
			return f.taken(name)
		}
		for _, file := range f.below(name) {
			if !f.Owns(file) && !strings.HasPrefix(path.Base(file), ".") && !slices.Contains(f.spared, file) {
				return f.taken(file)
			}
		}
	}
	return nil
}

func (f *Folder) fileAbove(name string) string {
	if _, err := os.Lstat(f.path(name)); err == nil || name == "." {
		return name
	}
	return f.fileAbove(path.Dir(name))
}

// Spare names files that are the run's input, by their path. If one is in a folder of evidence, it stays when that is emptied.
func (f *Folder) Spare(paths ...string) {
	dir, _ := filepath.Abs(f.Dir) // with no working folder, nothing is found below
	for _, file := range paths {
		absolute, _ := filepath.Abs(file)
		if name, err := filepath.Rel(dir, absolute); err == nil && evidenceDirOf(filepath.ToSlash(name)) != "" {
			f.spared = append(f.spared, filepath.ToSlash(name))
		}
	}
}

// Remove deletes gauntlet's own files at or below the names, and the folders that this leaves empty.
func (f *Folder) Remove(names ...string) error {
	var faults []error
	for _, name := range names {
		for _, file := range f.below(name) {
			if f.Owns(file) && !slices.Contains(f.spared, file) {
				faults = append(faults, os.Remove(f.path(file)))
				f.forget(file)
			}
		}
	}
	return errors.Join(faults...)
}

func (f *Folder) forget(file string) {
	delete(f.record.Files, file)
	for dir := path.Dir(file); evidenceDirOf(dir) != "" && os.Remove(f.path(dir)) == nil; {
		dir = path.Dir(dir)
	}
}

// Take empties folders of evidence, and records that what is about to be written there is gauntlet's.
func (f *Folder) Take(dirs ...string) error {
	if err := f.Check(dirs...); err != nil {
		return err
	}
	return errors.Join(f.Remove(dirs...), f.Reopen(dirs...))
}

// Reopen is Take for folders whose evidence stays.
func (f *Folder) Reopen(dirs ...string) error {
	if err := f.Check(dirs...); err != nil {
		return err
	}
	f.record.Open = sorted.Set(f.record.Open, dirs)
	// The run writes these logs again, so Close has to take their checksums anew.
	maps.DeleteFunc(f.record.Files, func(name, sum string) bool {
		return sum != "" && path.Ext(name) == ".log" && isEvidenceFile(name) && slices.Contains(dirs, evidenceDirOf(name))
	})
	return f.save()
}

// IsOpen reports whether a folder of evidence is being filled.
func (f *Folder) IsOpen(dir string) bool {
	return slices.Contains(f.record.Open, dir)
}

// CheckFile is Check for one file, and also accepts any file that already has this content.
func (f *Folder) CheckFile(name string, content []byte) error {
	if present, err := os.ReadFile(f.path(name)); err == nil && bytes.Equal(present, content) {
		return nil
	}
	return f.Check(name)
}

// Write writes a file and records it.
func (f *Folder) Write(name string, content []byte) error {
	if err := f.CheckFile(name, content); err != nil {
		return err
	}
	if err := WriteWhole(f.path(name), content); err != nil {
		return err
	}
	f.enter(name)
	return f.save()
}

// Move takes a folder's evidence to another name.
func (f *Folder) Move(from, to string) error {
	return f.transfer(f, from, to, os.Rename)
}

// Copy brings a folder's evidence from another artifacts folder, and nothing else that lies there.
func (f *Folder) Copy(source *Folder, dir string) error {
	return f.transfer(source, dir, dir, func(from, to string) error {
		content, err := os.ReadFile(from)
		if err != nil {
			return err
		}
		return os.WriteFile(to, content, 0o644)
	})
}

func (f *Folder) transfer(source *Folder, from, to string, carry func(source, target string) error) error {
	files := slices.DeleteFunc(source.below(from), func(file string) bool { return !source.Owns(file) })
	if len(files) == 0 {
		return nil
	}
	if err := f.Take(to); err != nil {
		return err
	}
	for _, file := range files {
		target := f.path(to + strings.TrimPrefix(file, from))
		if err := errors.Join(os.MkdirAll(filepath.Dir(target), 0o755), carry(source.path(file), target)); err != nil {
			return fmt.Errorf("taking the evidence in %s to %s: %w", source.path(from), f.path(to), err)
		}
		if source == f {
			f.forget(file)
		}
	}
	return nil
}

// EvidenceDirs returns the folders that hold evidence.
func (f *Folder) EvidenceDirs() []string {
	dirs := slices.Clone(f.record.Open)
	for name := range f.record.Files {
		if dir := evidenceDirOf(name); isEvidenceDir(dir) {
			dirs = append(dirs, dir)
		}
	}
	return sorted.Set(dirs)
}

// Vacate empties a case's folder for a suite written in Go, which keeps no record. It deletes nothing if the folder holds more than evidence.
func Vacate(dir string) error {
	root := filepath.Join(dir, "..", "..", "..")
	name, err := filepath.Rel(root, dir)
	if err != nil {
		return err
	}
	name = filepath.ToSlash(name)
	f := &Folder{Dir: root}
	f.spared = slices.DeleteFunc(f.below(name), func(file string) bool { return !strings.HasPrefix(path.Base(file), FixValuesPrefix) })
	if hasOwnApplied(dir) {
		f.record.Open = []string{name}
	}
	if err := f.Check(name); err != nil {
		return err
	}
	return f.Remove(name)
}

// Withdraw deletes gauntlet's own files of these names at once, and holds them open so that restore can put them back.
// If the process ends without calling restore, even by being killed, the files stay deleted.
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
