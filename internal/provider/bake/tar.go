package bake

import (
	"archive/tar"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
)

// The modes of files in an image.
const (
	FileMode    fs.FileMode = 0o644
	ProgramMode fs.FileMode = 0o755
)

// Content is a part of a layer.
type Content func(*tarWriter) error

// tarWriter writes each folder once, and before what is in it.
type tarWriter struct {
	archive *tar.Writer
	folders map[string]bool
}

func (w *tarWriter) add(header *tar.Header, body io.Reader) error {
	header.Name = path.Clean(header.Name)
	if w.folders[header.Name] {
		return nil
	}
	if err := w.add(&tar.Header{Typeflag: tar.TypeDir, Name: path.Dir(header.Name), Mode: int64(ProgramMode)}, nil); err != nil {
		return err
	}
	if header.Typeflag == tar.TypeDir {
		w.folders[header.Name] = true
	}
	if err := w.archive.WriteHeader(header); err != nil || body == nil {
		return err
	}
	_, err := io.Copy(w.archive, body)
	return err
}

func (w *tarWriter) text(name string, mode fs.FileMode, text string) error {
	return w.add(&tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: int64(mode), Size: int64(len(text))}, strings.NewReader(text))
}

func (w *tarWriter) link(name, target string) error {
	return w.add(&tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target, Mode: int64(fs.ModePerm)}, nil)
}

// TextFile is a file with that text.
func TextFile(name, text string) Content {
	return func(out *tarWriter) error { return out.text(name, FileMode, text) }
}

// CopiedFile is a copy of a file of the host.
func CopiedFile(name string, mode fs.FileMode, source string) Content {
	return func(out *tarWriter) error {
		file, err := os.Open(source)
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		return out.add(&tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: int64(mode), Size: info.Size()}, file)
	}
}

// Tree puts the regular files of a file system below a folder. Files in a folder named bin are made executable.
func Tree(folder string, tree fs.FS) Content {
	return func(out *tarWriter) error {
		return fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			text, err := fs.ReadFile(tree, name)
			if err != nil {
				return err
			}
			mode := FileMode
			if path.Base(path.Dir(name)) == "bin" {
				mode = ProgramMode
			}
			return out.text(path.Join(folder, name), mode, string(text))
		})
	}
}
