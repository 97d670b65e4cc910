package weburl

import (
	"net/url"
	"strings"
)

// Is tells a mirror's address from a folder.
func Is(mirror string) bool {
	return strings.HasPrefix(mirror, "http://") || strings.HasPrefix(mirror, "https://")
}

// Redacted returns an address without its password and its query. A user with no password is a token too.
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
