package exit

import "errors"

// Status is part of the contract with scripts.
type Status int

const (
	Matched      Status = 0
	Mismatch     Status = 1
	BadInput     Status = 2
	CouldNotTest Status = 3
)

// Error carries the status of a command that got past reading its input. Its cause is nil where the output already says it all.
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

func StatusOf(err error) Status {
	if exit, ok := errors.AsType[Error](err); ok {
		return exit.Status
	}
	if err != nil {
		return BadInput
	}
	return Matched
}
