// Package exit has the command's exit statuses, and the error that carries one.
package exit

import "errors"

// Status is an exit status. Scripts rely on the numbers.
type Status int

// The exit statuses.
const (
	Matched      Status = 0
	Mismatch     Status = 1
	BadInput     Status = 2
	CouldNotTest Status = 3
)

// Error carries the status of a command that got past reading its input. Cause is nil if the output already explains the status.
type Error struct {
	Status Status
	Cause  error
}

func (e Error) Error() string {
	if e.Cause == nil {
		return ""
	}
	return e.Cause.Error()
}

// Untested marks a fault of the machine rather than of the user's input.
func Untested(cause error) error {
	if cause == nil {
		return nil
	}
	return Error{Status: CouldNotTest, Cause: cause}
}

// StatusOf returns the status that an error carries. Any other error means wrong input.
func StatusOf(err error) Status {
	if exit, ok := errors.AsType[Error](err); ok {
		return exit.Status
	}
	if err != nil {
		return BadInput
	}
	return Matched
}
