package server

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	trimEvery = 2 * time.Second
	// A node that allocates less than quietBytes between two looks is idle.
	quietBytes = 1 << 20
	// worthBytes is how much must have been allocated since the last trim for another.
	worthBytes = 4 << 20
)

// trimMemory gives the system back what a burst of work or a password hash has
// left behind. An idle Go program would take minutes to do that.
func trimMemory(ctx context.Context) {
	ticker := time.NewTicker(trimEvery)
	defer ticker.Stop()
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	for seen, trimmed := uint64(0), uint64(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		metrics.Read(sample)
		allocated := sample[0].Value.Uint64()
		if allocated-seen < quietBytes && allocated-trimmed > worthBytes {
			debug.FreeOSMemory()
			trimmed = allocated
		}
		seen = allocated
	}
}
