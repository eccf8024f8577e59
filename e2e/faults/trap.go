//go:build linux

package faults

import (
	"sync/atomic"
	"testing"

	"github.com/waggle/waggle/e2e/rig"
)

// trap lets a fault strike at an exact moment, which chance would seldom hit.
type trap struct{ armed atomic.Pointer[func()] }

// spring runs the fault, if one is armed, and returns only after it. It is called at the moment that the trap is for.
func (p *trap) spring() {
	if strike := p.armed.Swap(nil); strike != nil {
		(*strike)()
	}
}

// strike arms the trap with a fault, and waits until spring has run it.
func (p *trap) strike(t *testing.T, moment string, fault func()) {
	t.Helper()
	var struck atomic.Bool
	p.armed.Store(new(func() {
		fault()
		struck.Store(true)
	}))
	rig.Eventually(t, moment, struck.Load)
}
