package server

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	trimEvery = 2 * time.Second
	// A node that allocates less than quietBytes within one trimEvery counts as idle.
	quietBytes = 1 << 20
	// worthBytes is how much must have been allocated since memory was last returned to the system before that is done again.
	worthBytes = 4 << 20
	// softLimit is the memory use near which the garbage collector runs more often, instead of letting the heap double.
	softLimit = 176 << 20
)

// tendMemory keeps the heap from doubling under load. It also gives the system back what a burst
// of work or a password hash has left behind, which would take an idle Go program minutes.
func tendMemory(ctx context.Context) {
	ticker := time.NewTicker(trimEvery)
	defer ticker.Stop()
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	var seen, trimmed uint64
	for {
		metrics.Read(samples)
		allocated := samples[0].Value.Uint64()
		if allocated-seen < quietBytes && allocated-trimmed > worthBytes {
			debug.FreeOSMemory()
			trimmed = allocated
		}
		seen = allocated
		if os.Getenv("GOMEMLIMIT") == "" {
			// The limit rises with the memory in use, since a limit below that would make the collector run constantly.
			inUse := samples[1].Value.Uint64() + samples[2].Value.Uint64()
			debug.SetMemoryLimit(int64(max(softLimit, inUse*3/2)))
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}
