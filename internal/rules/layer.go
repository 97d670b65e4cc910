package rules

import (
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// Layers lists what can refuse a pod, in the order in which it meets them. Webhook stands for Gatekeeper and Kyverno too.
func Layers() []violation.Source {
	return []violation.Source{violation.PSP, violation.SCC, violation.PSA, violation.VAP, violation.Webhook, violation.Kubelet, violation.Runtime, violation.SELinux}
}

// After returns those of the layers that a pod with these violations did not get to.
func After(violations []violation.Violation, layers []violation.Source) []violation.Source {
	stop := len(Layers())
	for _, one := range violations {
		layer := one.Source
		switch layer {
		case violation.Gatekeeper, violation.Kyverno:
			layer = violation.Webhook
		// A program that runs meets both at once.
		case violation.Runtime:
			layer = violation.SELinux
		}
		if index := slices.Index(Layers(), layer); index >= 0 {
			stop = min(stop, index)
		}
	}
	return slices.DeleteFunc(slices.Clone(layers), func(layer violation.Source) bool { return slices.Index(Layers(), layer) <= stop })
}
