package asset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/gauntlet-e2e/gauntlet/internal/base/pki"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/base/weburl"
)

const (
	downloadAttempts = 3
	maxChecksumSize  = 4096
	reportInterval   = 100 * time.Millisecond
)

// site is a folder or an HTTP(S) address that has a checksum file beside each file.
type site struct {
	base   string
	stall  time.Duration
	client *http.Client
}

func (s Store) site(base string) site {
	from := site{base: base, stall: timeout.Config{Download: s.Stall}.WithDefaults().Download, client: http.DefaultClient}
	if trusting, err := pki.Client([]byte(s.Authority)); err == nil && s.Authority != "" {
		from.client = trusting
	}
	return from
}

var errInterrupted = errors.New("the transfer was cut")

// download verifies a file and installs it at the target.
func (s site) download(ctx context.Context, file, target string, report progress.Func) error {
	checksum, err := s.checksum(ctx, file)
	if err != nil {
		return err
	}
	return s.transfer(ctx, file, target, checksum, report)
}

// transfer downloads a file and verifies it. It tries again if the connection breaks.
func (s site) transfer(ctx context.Context, file, target, checksum string, report progress.Func) (err error) {
	for range downloadAttempts {
		err = s.read(ctx, file, func(body io.Reader, size int64) error {
			event := progress.Event{Task: "downloading " + path.Base(file), Total: max(size, 0)}
			return install(withProgress(body, event, report), target, checksum)
		})
		if !errors.Is(err, errInterrupted) || ctx.Err() != nil {
			break
		}
	}
	return err
}

var checksumPattern = regexp.MustCompile(`^\W*([0-9a-f]{64})\b`)

func (s site) checksum(ctx context.Context, file string) (checksum string, err error) {
	err = s.read(ctx, file+checksumSuffix, func(body io.Reader, _ int64) error {
		text, err := io.ReadAll(io.LimitReader(body, maxChecksumSize))
		if err != nil {
			return err
		}
		match := checksumPattern.FindStringSubmatch(strings.ToLower(string(text)))
		if match == nil {
			return fmt.Errorf("%w: the file holds no SHA-256 digest", errChecksum)
		}
		checksum = match[1]
		return nil
	})
	return checksum, err
}

// read passes a file's content to consume, with a negative size if that is unknown. It fails if the transfer stalls.
func (s site) read(ctx context.Context, file string, consume func(body io.Reader, size int64) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(s.stall, func() { cancel(fmt.Errorf("nothing arrived for %s", s.stall)) })
	defer watchdog.Stop()

	location := strings.TrimSuffix(s.base, "/") + "/" + file
	open := openFile
	if weburl.Is(s.base) {
		open = s.openURL
	}
	body, size, err := open(ctx, location)
	if err == nil {
		defer body.Close()
		err = consume(readerFunc(func(buffer []byte) (int, error) {
			watchdog.Reset(s.stall)
			count, err := body.Read(buffer)
			if ctx.Err() != nil {
				err = context.Cause(ctx)
			}
			if err != nil && !errors.Is(err, io.EOF) {
				err = fmt.Errorf("%w: %w", errInterrupted, err)
			}
			return count, err
		}), size)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", weburl.Redacted(location), err)
	}
	return nil
}

func openFile(_ context.Context, location string) (io.ReadCloser, int64, error) {
	file, err := os.Open(filepath.FromSlash(location))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, errAbsent
	}
	if err != nil {
		return nil, 0, err
	}
	if info, err := file.Stat(); err == nil {
		return file, info.Size(), nil
	}
	return file, -1, nil
}

func (s site) openURL(ctx context.Context, location string) (io.ReadCloser, int64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	var response *http.Response
	if err == nil {
		// Some servers label an archive as Content-Encoding: gzip. Go would then unpack it, unless the request names an encoding.
		if strings.HasSuffix(request.URL.Path, "gz") {
			request.Header.Set("Accept-Encoding", "identity")
		}
		response, err = s.client.Do(request)
	}
	// The outer error repeats the address, and may have the password in it.
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if err != nil {
		return nil, 0, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, response.ContentLength, nil
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return nil, 0, errAbsent
	}
	return nil, 0, fmt.Errorf("the server answered %s", response.Status)
}

func (s site) content(ctx context.Context, file string) (content []byte, err error) {
	err = s.read(ctx, file, func(body io.Reader, _ int64) error {
		content, err = io.ReadAll(io.LimitReader(body, maxUnpinnedSize+1))
		if len(content) > maxUnpinnedSize {
			return fmt.Errorf("it is larger than %d MB", maxUnpinnedSize>>20)
		}
		return err
	})
	return content, err
}

// withProgress returns a reader that reports how much of the body has been read.
func withProgress(body io.Reader, event progress.Event, report progress.Func) io.Reader {
	var reported time.Time
	return readerFunc(func(buffer []byte) (int, error) {
		count, err := body.Read(buffer)
		event.Done += int64(count)
		if err != nil || time.Since(reported) >= reportInterval {
			reported = time.Now()
			report.Report(event)
		}
		return count, err
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(buffer []byte) (int, error) { return f(buffer) }
