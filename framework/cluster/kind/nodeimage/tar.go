package nodeimage

import (
	"archive/tar"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
)

const (
	fileMode    fs.FileMode = 0o644
	programMode fs.FileMode = 0o755
)

// content is a part of a layer.
type content func(*tarWriter) error

// tarWriter writes each folder once, and before what is in it.
type tarWriter struct {
	archive *tar.Writer
	folders map[string]bool
}

func newTarWriter(out io.Writer) *tarWriter {
	return &tarWriter{archive: tar.NewWriter(out), folders: map[string]bool{".": true}}
}

func (w *tarWriter) add(header *tar.Header, body io.Reader) error {
	header.Name = path.Clean(header.Name)
	if w.folders[header.Name] {
		return nil
	}
	if err := w.add(&tar.Header{Typeflag: tar.TypeDir, Name: path.Dir(header.Name), Mode: int64(programMode)}, nil); err != nil {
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

func textFile(name, text string) content {
	return func(out *tarWriter) error { return out.text(name, fileMode, text) }
}

func copiedFile(name string, mode fs.FileMode, source string) content {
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
