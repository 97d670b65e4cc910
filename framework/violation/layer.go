package violation

import "slices"

// Layers lists what can refuse a pod, in the order in which it meets them. Webhook stands for Gatekeeper and Kyverno too.
func Layers() []Source {
	return []Source{PSP, SCC, PSA, VAP, Webhook, Kubelet, Runtime, SELinux}
}

// After returns those of the layers that a pod with these violations did not get to.
func After(violations []Violation, layers []Source) []Source {
	stop := len(Layers())
	for _, one := range violations {
		layer := one.Source
		switch layer {
		case Gatekeeper, Kyverno:
			layer = Webhook
		// A program that runs meets both at once.
		case Runtime:
			layer = SELinux
		}
		if index := slices.Index(Layers(), layer); index >= 0 {
			stop = min(stop, index)
		}
	}
	return slices.DeleteFunc(slices.Clone(layers), func(layer Source) bool { return slices.Index(Layers(), layer) <= stop })
}
