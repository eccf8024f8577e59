//go:build !linux

package rig

import (
	"errors"
	"os/exec"
)

func dieWithParent(*exec.Cmd) {}

// UsageOf reads what a running process has used so far. It needs Linux.
func UsageOf(int) (Usage, error) { return Usage{}, errors.ErrUnsupported }
