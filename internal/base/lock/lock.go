// Package lock lets the runs on one machine take turns. The kernel frees a lock whose holder dies.
package lock

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
)

const retryInterval = 20 * time.Millisecond

// Folder waits for an exclusive lock on a folder. If it has to wait, it reports that it is waiting for the holder.
func Folder(ctx context.Context, dir, holder string, report progress.Func) (unlock func(), err error) {
	lock := flock.New(filepath.Join(dir, ".lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		report.Begin("waiting for " + holder)
		_, err = lock.TryLockContext(ctx, retryInterval)
	}
	if err != nil {
		return nil, fmt.Errorf("locking %s: %w", dir, err)
	}
	return func() { _ = lock.Close() }, nil
}

// Cache is Folder for a part of the cache, which it creates.
func Cache(ctx context.Context, dir string, report progress.Func) (unlock func(), err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("cannot write to the cache; name another folder with --cache: %w", err)
	}
	return Folder(ctx, dir, "another run that is filling the cache", report)
}
