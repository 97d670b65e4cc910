// Package weburl recognises HTTP(S) addresses and hides the secrets in them.
package weburl

import (
	"net/url"
	"strings"
)

// Is reports whether the text is an HTTP(S) address, and not a path.
func Is(mirror string) bool {
	return strings.HasPrefix(mirror, "http://") || strings.HasPrefix(mirror, "https://")
}

// Redacted hides an address's password and query. It also hides a user name with no password, since that is often a token.
func Redacted(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.User == nil && parsed.RawQuery == "" {
		return address
	}
	const hidden = "xxxxx"
	if _, hasPassword := parsed.User.Password(); parsed.User != nil && !hasPassword {
		parsed.User = url.User(hidden)
	}
	if parsed.RawQuery != "" {
		parsed.RawQuery = hidden
	}
	return parsed.Redacted()
}

// WithLoginOf gives an address the user name and password of another, but only if both have the same scheme, host and port.
func WithLoginOf(other, address string) string {
	from, fromErr := url.Parse(other)
	parsed, err := url.Parse(address)
	if fromErr != nil || err != nil || from.User == nil || parsed.User != nil || parsed.Scheme != from.Scheme || parsed.Host != from.Host {
		return address
	}
	parsed.User = from.User
	return parsed.String()
}
