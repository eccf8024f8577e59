//go:build linux

package faults

import (
	"sync/atomic"
	"testing"

	"github.com/waggle/waggle/e2e/rig"
)

// trap lets a fault strike at an exact moment, which chance would seldom hit.
type trap struct{ armed atomic.Pointer[func()] }

// spring is called at the moment. It holds its caller until the fault has struck.
func (p *trap) spring() {
	if strike := p.armed.Swap(nil); strike != nil {
		(*strike)()
	}
}

// strike runs fault at the next such moment, and waits for that.
func (p *trap) strike(t *testing.T, moment string, fault func()) {
	t.Helper()
	var struck atomic.Bool
	p.armed.Store(new(func() {
		fault()
		struck.Store(true)
	}))
	rig.Eventually(t, moment, struck.Load)
}
