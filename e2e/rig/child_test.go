package rig_test

import (
	"os/exec"
	"testing"

	"github.com/waggle/waggle/e2e/rig"
)

// verdict notes a failure instead of failing.
type verdict struct {
	testing.TB
	failed bool
}

func (v *verdict) Errorf(string, ...any) { v.failed = true }

func TestARaceReportFailsTheTest(t *testing.T) {
	t.Parallel()
	echo := rig.Program(t, "echo")
	for output, want := range map[string]bool{"all is well": false, "WARNING: DATA RACE": true} {
		var v verdict
		t.Run(output, func(t *testing.T) {
			v.TB = t
			rig.Check(t, rig.Background(&v, exec.Command(echo, output)).Wait())
		})
		if v.failed != want {
			t.Errorf("after the output %q, failed is %t", output, v.failed)
		}
	}
}
