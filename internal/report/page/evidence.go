package page

import (
	"bytes"
	"io"
	"io/fs"
	"net/url"
	"path"
	"strings"
)

const (
	maxFiles     = 200
	maxTailBytes = 8 << 10
	// maxAllTailBytes keeps the page small on a night when everything fails.
	maxAllTailBytes = 4 << 20
)

// folder lists the files of one attempt.
type folder struct {
	Files []file `json:"files,omitempty"`
	// More counts those that are not listed.
	More int `json:"more,omitempty"`
}

type file struct {
	Name string `json:"name"`
	Href string `json:"href"`
}

// tail is the end of a log.
type tail struct {
	Text string `json:"text,omitempty"`
	// Cut is set if the log has more than the text.
	Cut bool `json:"cut,omitempty"`
}

// evidenceReader skips what it cannot read: a report without some evidence is better than none.
type evidenceReader struct {
	artifacts fs.FS
	tailBytes int
}

func (e *evidenceReader) list(dir string) folder {
	var found folder
	if info := e.inside(dir); info == nil || !info.IsDir() {
		return found
	}
	_ = fs.WalkDir(e.artifacts, dir, func(name string, entry fs.DirEntry, _ error) error {
		switch {
		case entry == nil || !entry.Type().IsRegular():
		case len(found.Files) == maxFiles:
			found.More++
		default:
			found.Files = append(found.Files, file{Name: strings.TrimPrefix(name, dir+"/"), Href: "./" + (&url.URL{Path: name}).EscapedPath()})
		}
		return nil
	})
	return found
}

func (e *evidenceReader) events(dir string) tail {
	if dir == "" {
		return tail{}
	}
	name := dir + "/events.log"
	info := e.inside(name)
	if info == nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return tail{}
	}
	if e.tailBytes+maxTailBytes > maxAllTailBytes {
		return tail{Cut: true}
	}
	start := max(0, info.Size()-maxTailBytes)
	text, err := e.readFrom(name, start)
	if err != nil {
		return tail{Cut: true}
	}
	if _, wholeLines, _ := bytes.Cut(text, []byte("\n")); start > 0 && len(wholeLines) > 0 {
		text = wholeLines
	}
	e.tailBytes += len(text)
	return tail{Text: string(text), Cut: start > 0}
}

func (e *evidenceReader) readFrom(name string, start int64) ([]byte, error) {
	log, err := e.artifacts.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	if seeker, ok := log.(io.Seeker); ok {
		_, err = seeker.Seek(start, io.SeekStart)
	} else {
		_, err = io.CopyN(io.Discard, log, start)
	}
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(log, maxTailBytes))
}

// inside describes a path, or returns nil unless it lies below the artifacts folder with no symbolic link on the way.
func (e *evidenceReader) inside(name string) fs.FileInfo {
	if e.artifacts == nil || !fs.ValidPath(name) || name == "." {
		return nil
	}
	var info fs.FileInfo
	walked := ""
	for part := range strings.SplitSeq(name, "/") {
		walked = path.Join(walked, part)
		var err error
		if info, err = fs.Lstat(e.artifacts, walked); err != nil || info.Mode()&fs.ModeSymlink != 0 {
			return nil
		}
	}
	return info
}
