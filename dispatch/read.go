package dispatch

import (
	"context"

	"github.com/waggle/waggle/dispatch/internal/lane"
	"github.com/waggle/waggle/internal/eventlog"
	"github.com/waggle/waggle/internal/stencil"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/wire"
)

// read answers a lane's Read. A scan of events that are in memory is answered at once. Any other read goes to the database on another
// goroutine.
func (r *runner) read(read lane.Read) {
	ctx := r.dispatcher.work
	if read.Scan != nil && r.account.log.InMemory(read.Scan.Cursor.Position) {
		r.enqueue(r.scan(ctx, read.Scan, false))
		return
	}
	r.dispatcher.readers.run(r.account.id, func() {
		ctx := models.ForLanes(ctx, r.account.id)
		var loaded lane.Loaded
		switch {
		case read.Scan != nil:
			loaded = r.scan(ctx, read.Scan, true)
		case read.Queue != nil:
			loaded = r.readQueue(ctx, read.Queue)
		default:
			loaded = r.readState(ctx)
		}
		r.dispatcher.trouble("read a lane", loaded.Err)
		r.post(loaded)
	})
}

func (r *runner) readState(ctx context.Context) lane.Loaded {
	states, err := r.dispatcher.Store.LaneStates(ctx, r.id, r.id)
	if err != nil || len(states) == 0 {
		return lane.Loaded{Err: err}
	}
	return r.stateLoaded(&states[0])
}

func (r *runner) stateLoaded(state *models.LaneState) lane.Loaded {
	r.revision.Store(state.Revision)
	r.failingSince.Store(int64(state.FailingSince))
	r.damaged.Store(state.Damage != "")
	if state.Webhook != nil {
		r.target.Store(newTarget(state.Webhook))
	}
	return lane.Loaded{State: state}
}

func (r *runner) readQueue(ctx context.Context, query *models.QueueQuery) lane.Loaded {
	deliveries, err := r.dispatcher.Store.Queue(ctx, *query)
	if err == nil && r.id.Direct() {
		r.dispatcher.payloads.readAhead(ctx, r.account, deliveries)
	}
	return lane.Loaded{Deliveries: deliveries, Err: err}
}

func (r *runner) scan(ctx context.Context, scan *lane.Scan, mayRead bool) lane.Loaded {
	log := r.account.log
	found := lane.Scanned{Erasures: log.Erasures()}
	grant := &r.target.Load().webhook.Grant
	selective := grant.Limits() || scan.Cursor.Spans.Conditional()
	parse := models.Parser(log.Parse)
	templated := r.target.Load().format.Name == wire.Template
	take := func(e *models.Event) bool {
		if selective && !grant.Selects(scan.Cursor.Spans.At(e.Seq), e, parse) {
			found.Refused = true
			return false
		}
		if found.Entries == nil {
			found.Entries = make([]lane.Entry, 0, min(int64(scan.Limit), scan.UpTo-e.Seq+1))
		}
		// The size includes fields that the webhook now leaves out, since a later attempt may have to send them.
		size := e.Size
		if scan.Batched {
			size = wire.NotificationSize(wireEvent(e))
		}
		if templated {
			size = stencil.Limit(e.Size)
		}
		found.Entries = append(found.Entries, lane.Entry{Seq: e.Seq, CreatedAt: e.CreatedAt, Size: size})
		return true
	}
	var err error
	found.UpTo, err = log.Walk(ctx, eventlog.Walk{Cursor: scan.Cursor, UpTo: scan.UpTo, Limit: scan.Limit, MayRead: mayRead, Take: take})
	return lane.Loaded{Scanned: found, Err: err}
}
