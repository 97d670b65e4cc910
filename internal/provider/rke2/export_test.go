package rke2

// WithDouble returns the provider as only tests can have it.
func (p Provider) WithDouble() Provider {
	p.acceptsDouble = true
	return p
}
