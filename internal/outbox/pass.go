package outbox

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// maxCallRows stays under the 1,000 values from which MariaDB turns a list of ids into a subquery.
	maxCallRows = 500
	// maxCallBytes keeps a call below the 1 MiB at which many proxies refuse a body. A larger row is sent in a call of its own.
	maxCallBytes = 1_000_000
	// framingBytes is about what a row adds to a call beyond its data.
	framingBytes = 200
)

// pass works through one listing. It has one call in flight, which keeps each account's
// events in order. Meanwhile it reads the next call's rows and deletes the previous one's.
type pass struct {
	*Outbox
	table       table
	callTimeout time.Duration
	// stopped holds the accounts that had a setback in this pass. Their later rows are skipped, so that they cannot overtake the unsent ones
	// even if the hold ends meanwhile.
	stopped sync.Map
}

// result is what became of some rows. Those of stopped accounts are not in it.
type result struct {
	published []row
	// refused holds the rows that are invalid and would fail on any retry, grouped by the reason.
	refused map[string][]row
}

func (o *Outbox) newPass(t table, callTimeout time.Duration) *pass {
	return &pass{Outbox: o, table: t, callTimeout: callTimeout}
}

func (p *pass) hasStopped(account string) bool {
	_, stopped := p.stopped.Load(account)
	return stopped
}

func (p *pass) run(ctx context.Context, entries []entry) error {
	calls := make(chan []row)
	results := make(chan result, 1)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(calls)
		return p.readAll(ctx, entries, calls)
	})
	group.Go(func() error {
		defer close(results)
		return p.publishAll(ctx, calls, results)
	})
	group.Go(func() error {
		for r := range results {
			// What is acknowledged is deleted even if the pass ends, so that a restart does not send it again.
			if err := p.record(context.WithoutCancel(ctx), r); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

func (p *pass) readAll(ctx context.Context, entries []entry, calls chan<- []row) error {
	for {
		var next []entry
		next, entries = p.nextCall(entries)
		if len(next) == 0 {
			return nil
		}
		rows, err := p.table.read(ctx, next)
		if err != nil {
			return err
		}
		if err := send(ctx, calls, rows); err != nil {
			return err
		}
	}
}

// nextCall takes as many entries as one call can carry.
func (p *pass) nextCall(entries []entry) (taken, rest []entry) {
	size := 0
	for i, e := range entries {
		if p.hasStopped(e.account) {
			continue
		}
		size += e.size + framingBytes
		if len(taken) == maxCallRows || len(taken) > 0 && size > maxCallBytes {
			return taken, entries[i:]
		}
		taken = append(taken, e)
	}
	return taken, nil
}

func (p *pass) publishAll(ctx context.Context, calls <-chan []row, results chan<- result) error {
	for rows := range calls {
		r := result{refused: map[string][]row{}}
		if err := p.publish(ctx, r.withoutMalformed(rows), &r); err != nil {
			return err
		}
		if err := send(ctx, results, r); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) record(ctx context.Context, r result) error {
	ctx, cancel := context.WithTimeout(ctx, databaseTimeout)
	defer cancel()
	if len(r.published) > 0 {
		if err := p.table.delete(ctx, r.published); err != nil {
			return err
		}
		p.status.countPublished(len(r.published))
	}
	for reason, rows := range r.refused {
		if err := p.table.refuse(ctx, rows, reason); err != nil {
			return err
		}
		p.log.Error("rows are refused, and stay in the table", "rows", len(rows), "first_id", rows[0].id, "account", rows[0].account, "reason", reason)
	}
	return nil
}

func send[T any](ctx context.Context, to chan<- T, value T) error {
	select {
	case to <- value:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
