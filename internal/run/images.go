package run

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
)

// imageSupply gets a case's images onto the nodes.
type imageSupply struct {
	*workspace
	standIns map[string]string
	// needsReal is set for a case that no stand-in can prove.
	needsReal bool
}

// supply puts the objects' images on the nodes, for a case whose pods must run.
// A user's image that cannot be had leaves its workload stuck, and a component's makes the case a skip.
func (s *imageSupply) supply(ctx context.Context, objects []manifest.Object) ([]manifest.Object, error) {
	if !s.followsPods {
		return objects, nil
	}
	upstream := slices.DeleteFunc(slices.Clone(objects), func(object manifest.Object) bool { return object.Component == "" })
	supplied, err := s.Images.Supply(ctx, upstream, s.standIns)
	advice := "name a folder that has its archive with --images"
	if !s.needsReal {
		advice += ", or allow --stand-ins"
	}
	if err == nil && len(supplied.Lacking) > 0 {
		return nil, fmt.Errorf("the image %s is %w; %s", strings.Join(supplied.Lacking, ", "), asset.ErrUnavailable, advice)
	}
	if err == nil {
		supplied, err = s.Images.Supply(ctx, objects, s.standIns)
	}
	if err != nil {
		return nil, fmt.Errorf("supplying images: %w", err)
	}
	if s.needsReal && len(supplied.Modelled) > 0 {
		return nil, cluster.Unprovable(fmt.Sprintf("only the real programs can prove this case, and it would have %s; %s", strings.Join(supplied.Modelled, ", "), advice))
	}
	s.journal.addModelled(supplied.Modelled...)
	for _, one := range supplied.Images {
		index := slices.IndexFunc(s.journal.result.Images, func(other result.Image) bool { return other.Reference == one.Reference })
		if index < 0 {
			s.journal.result.Images = append(s.journal.result.Images, one)
		} else {
			s.journal.result.Images[index].PullPolicyChanged = sorted.Set(s.journal.result.Images[index].PullPolicyChanged, one.PullPolicyChanged)
		}
	}
	return supplied.Objects, nil
}
