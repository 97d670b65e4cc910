package asset

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
)

// request asks a source to put programs and their checksums into a folder of the cache.
type request struct {
	version release.Version
	names   []string
	dir     string
	report  progress.Func
}

// source is one place that programs can come from.
type source struct {
	name  string
	fetch func(context.Context, request) error
}

// shortage has the words for the error if no source delivers. notes say why each has failed.
type shortage struct {
	what, advice string
	isPlural     bool
	notes        []string
}

// fetchFromFirst tries the sources in order. A wrong checksum ends the search.
func (s Store) fetchFromFirst(ctx context.Context, sources []source, wanted request, missing shortage) error {
	onlyAbsent := s.Offline
	for _, source := range sources {
		err := source.fetch(ctx, wanted)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, errChecksum):
			return fmt.Errorf("%s: %w", source.name, err)
		}
		onlyAbsent = onlyAbsent && errors.Is(err, errAbsent)
		missing.notes = append(missing.notes, source.name+": "+err.Error())
	}
	if len(missing.notes) > 0 {
		missing.advice += " (" + strings.Join(missing.notes, "; ") + ")"
	}
	switch {
	case !onlyAbsent:
		return fmt.Errorf("cannot get %s; %s", missing.what, missing.advice)
	case missing.isPlural:
		return fmt.Errorf("%s are %w; %s", missing.what, ErrUnavailable, missing.advice)
	default:
		return fmt.Errorf("%s is %w; %s", missing.what, ErrUnavailable, missing.advice)
	}
}
