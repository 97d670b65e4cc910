// Package product lists the products that gauntlet knows by name, so that the code that runs a case names none.
package product

import (
	"slices"

	"github.com/gauntlet-e2e/gauntlet/internal/base/suggest"
	"github.com/gauntlet-e2e/gauntlet/internal/product/component"
	"github.com/gauntlet-e2e/gauntlet/internal/product/fleet"
	"github.com/gauntlet-e2e/gauntlet/internal/product/gatekeeper"
	"github.com/gauntlet-e2e/gauntlet/internal/product/kyverno"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rancher"
)

// ServerMemoryMB is what the server takes that a case starts to import its cluster into.
const ServerMemoryMB = rancher.ServerMemoryMB

// product is what gauntlet knows of one product. Any part may be missing.
type product struct {
	// components can be deployed by name in a scenario.
	components []component.Definition
	// engine is set for a product that enforces policies.
	engine Engine
	// images are those that a stand-in can replace, by repository.
	images map[string]component.Image
}

// products lists every product. To add one, give it a folder and a line here.
func products() []product {
	return []product{
		{components: fleet.Components(), images: fleet.Images()},
		{components: gatekeeper.Components(), engine: gatekeeper.Engine{}, images: gatekeeper.Images()},
		{engine: kyverno.Engine{}},
		{components: rancher.Components(), images: rancher.Images()},
	}
}

func components() (all []component.Definition) {
	for _, one := range products() {
		all = append(all, one.components...)
	}
	return all
}

// ComponentNames lists the components.
func ComponentNames() []string {
	var names []string
	for _, definition := range components() {
		names = append(names, definition.Name)
	}
	return names
}

// Newest returns the version that a component has by default, or "" if there is no such component.
func Newest(name string) string {
	if index := slices.Index(ComponentNames(), name); index >= 0 {
		return components()[index].Newest.String()
	}
	return ""
}

// Resolve returns a component's parts.
func Resolve(request component.Request) (parts component.Parts, err error) {
	index := slices.Index(ComponentNames(), request.Name.Value)
	if index < 0 {
		return component.Parts{}, request.Name.Wrap(suggest.Unknown("component", request.Name.Value, ComponentNames()))
	}
	definition := components()[index]
	target, err := definition.Target(request)
	if err != nil {
		return component.Parts{}, err
	}
	parts.Namespace = target.Namespace
	if definition.Install != nil {
		parts.Charts, err = definition.Install(target)
	} else {
		parts.Objects, err = definition.Render(target)
	}
	origin := request.Name.String() + " (" + definition.Name + " " + target.Tag + ")"
	for i := range parts.Objects {
		parts.Objects[i].Component = definition.Name
		parts.Objects[i].Origin = origin
	}
	for i := range parts.Charts {
		parts.Charts[i].Component = definition.Name
		parts.Charts[i].Origin = origin
	}
	if definition.WantsServer != nil && definition.WantsServer(target) {
		parts.Server = target.Tag
	}
	return parts, err
}

// KnownImage is what a stand-in must know of an image.
type KnownImage = component.Image

// Image describes a product's image.
func Image(repository string) (image KnownImage, isKnown bool) {
	for _, one := range products() {
		if image, isKnown = one.images[repository]; isKnown {
			break
		}
	}
	return image, isKnown
}
