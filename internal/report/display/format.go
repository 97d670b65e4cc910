package display

import "errors"

// Format is the value of --output.
type Format string

const (
	Text Format = "text"
	JSON Format = "json"
)

func (f *Format) String() string { return string(*f) }

func (*Format) Type() string { return "text|json" }

func (f *Format) Set(value string) error {
	*f = Format(value)
	if *f != Text && *f != JSON {
		return errors.New("use text or json")
	}
	return nil
}
