package component

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
)

// ChartValues returns the user's values, for a component that is a chart.
func (t Target) ChartValues() ([]json.RawMessage, error) {
	if !t.Values.IsSet() {
		return nil, nil
	}
	return chart.Layers([]yamlfile.Node{t.Values})
}

// Chart returns an upstream chart at the target's version, from a path in the mirror or else from its repository.
func (t Target) Chart(mirrored string, upstream chart.Source) (files chart.Files, err error) {
	archive, err := t.Fetch.Get(asset.File{MirrorPath: mirrored})
	switch {
	case errors.Is(err, asset.ErrUnavailable):
		upstream.Version = strings.TrimPrefix(t.Tag, "v")
		_, files, err = upstream.Read(t.Fetch.Get)
	case err == nil:
		_, files, err = chart.Unpack(archive)
	}
	if errors.Is(err, asset.ErrUnavailable) {
		return nil, FetchError{Cause: fmt.Errorf("%s is %w; name a mirror that has it with --mirror", mirrored, asset.ErrUnavailable)}
	}
	if _, unfetched := errors.AsType[FetchError](err); !unfetched {
		err = t.Name.Wrap(err)
	}
	return files, err
}
