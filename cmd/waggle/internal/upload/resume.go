package upload

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
)

// begin finds the record to resume or makes a new one, and puts it on disk.
//
// A run has two journals. One is for this input at this gateway. The other is
// found by the first event alone, so that a file that was moved, or a gateway under
// another URL, is still resumed with the same keys.
func (r *run) begin(first scanned) error {
	start := string(first.digest[:])
	place := r.Path
	if place == "" {
		place = start
	}
	r.journal = journalFor(r.StateDir, r.Client.URL(), r.Account, place)
	byContent := journalFor(r.StateDir, r.Account, start)

	if r.Resume {
		if err := r.recall(byContent, first.err == nil); err != nil {
			return fmt.Errorf("cannot resume: %w", err)
		}
	}
	if r.record.Run == "" {
		r.record.Run = rand.Text()[:16]
	}
	err := r.journal.save(r.record)
	if err == nil && first.err == nil {
		err = byContent.save(record{Run: r.record.Run})
	}
	if err != nil {
		err = fmt.Errorf("name a folder that you can write to with --state-dir: %w", err)
		if r.Resume {
			return fmt.Errorf("cannot resume: %w", err)
		}
		r.OnNote("This run cannot be resumed. For that, %s", err)
		return nil
	}
	r.result.Resumable = true
	r.journal.prune()
	byContent.prune()
	return nil
}

func (r *run) recall(byContent journal, hasContent bool) (err error) {
	if r.record, err = r.journal.load(); err != nil || r.record.Run != "" || !hasContent {
		return err
	}
	if r.record, err = byContent.load(); err == nil && r.record.Run == "" {
		r.OnNote("No earlier run of this input is known here, so it is published from its start.")
	}
	return err
}

// skipDone drops the events that an earlier run has published. It fails if they have changed since, because the idempotency keys are based on
// the events' positions.
func (r *run) skipDone(c call) ([]item, error) {
	items := c.items
	for len(items) > 0 && items[0].number <= r.record.Done {
		it := items[0]
		if it.number == r.record.Done && it.digest != r.record.Digest {
			return nil, fmt.Errorf("%w, within its first %d events", ErrChanged, r.record.Done)
		}
		r.result.Repeated++
		r.result.Line = it.line
		items = items[1:]
	}
	if seen := r.result.Published + r.result.Repeated; errors.Is(c.err, io.EOF) && seen < r.record.Done {
		return nil, fmt.Errorf("%w: it has %d events, and that run had published %d", ErrChanged, seen, r.record.Done)
	}
	return items, nil
}
