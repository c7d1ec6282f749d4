//go:build !linux

package sandbox

import (
	"context"
	"errors"
)

// Init does nothing on this system.
func Init() {}

// Run refuses: this system has no sandbox.
func (*Sandbox) Run(context.Context, Command) error {
	return errors.New("commands need the Linux sandbox, which this system lacks")
}
