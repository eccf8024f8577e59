package sim

import (
	"cmp"
	"maps"
	"slices"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/models"
)

// store is what the simulation asks of a database. The fake does it in memory, and twinStore holds that to the real ones.
type store interface {
	addAccount() int64
	addWebhook(account int64, w models.Webhook) models.LaneID
	updateWebhook(id models.LaneID, change func(*models.Webhook))
	deleteWebhook(id models.LaneID)
	publish(account int64, events []models.Event)
	addSend(d models.Delivery, url string)

	erase(account, seq int64)
	// replay returns the events that it picked.
	replay(id models.LaneID, replayID models.ID, seqs []int64) []int64
	// skip takes the last event of a publish call, or 0 for all.
	skip(id models.LaneID, upTo int64) models.Skipped
	retry(d models.Delivery) bool
	split(d models.Delivery) []models.Delivery
	cancel(id models.LaneID)

	state(id models.LaneID) *models.LaneState
	queue(q models.QueueQuery) []models.Delivery
	record(p *models.Progress) error
}

// fakeStore shares with the real store the rules for one delivery, and nothing that SQL does there.
type fakeStore struct {
	logs   []*fakeLog
	lanes  map[models.LaneID]*fakeLane
	alerts []models.Alert
	// announced has the lanes that must hear of a change, until the world takes them.
	announced []models.LaneID
}

type fakeLog struct {
	events   []models.Event
	erasures int64
	webhooks int
}

type fakeLane struct {
	models.Lane
	webhook *models.Webhook
	deleted bool
	replays []models.Cursor
	byID    map[models.ID]*models.Delivery
	// pending has each pending delivery once, and may have others until the next look at it.
	pending []*models.Delivery
	listed  map[models.ID]bool
}

func newFakeStore() *fakeStore { return &fakeStore{lanes: map[models.LaneID]*fakeLane{}} }

func (s *fakeStore) log(account int64) *fakeLog { return s.logs[account-1] }

func (l *fakeLog) head() int64 { return int64(len(l.events)) }

func (s *fakeStore) addAccount() int64 {
	s.logs = append(s.logs, &fakeLog{})
	return int64(len(s.logs))
}

func (s *fakeStore) addLane(id models.LaneID) *fakeLane {
	if s.lanes[id] == nil {
		s.lanes[id] = &fakeLane{Lane: models.Lane{ID: id}, byID: map[models.ID]*models.Delivery{}, listed: map[models.ID]bool{}}
	}
	s.announced = append(s.announced, id)
	return s.lanes[id]
}

func (s *fakeStore) addWebhook(account int64, w models.Webhook) models.LaneID {
	log := s.log(account)
	log.webhooks++
	w.LaneID = models.FirstLane(account) + models.LaneID(log.webhooks)
	w.Spans = filter.Spans{}.Then(log.head(), w.Filters)
	l := s.addLane(w.LaneID)
	l.webhook = &w
	l.Cursor = log.head()
	return w.LaneID
}

func (s *fakeStore) reset(l *fakeLane) {
	l.Epoch++
	s.announced = append(s.announced, l.ID)
}

func (s *fakeStore) updateWebhook(id models.LaneID, change func(*models.Webhook)) {
	l := s.lanes[id]
	before := l.webhook
	w := *before
	change(&w)
	if w.URI != before.URI {
		l.HeldUntil = 0
	}
	if w.URI != before.URI || w.Secret != before.Secret || !maps.Equal(w.Headers, before.Headers) {
		l.Repairs++
	}
	if !w.Paused {
		w.PauseReason = ""
	}
	if !slices.Equal(w.Filters, before.Filters) {
		w.Spans = w.Spans.From(l.Cursor).Then(s.log(id.Account()).head(), w.Filters)
	}
	l.webhook = &w
	s.reset(l)
}

func (s *fakeStore) deleteWebhook(id models.LaneID) {
	l := s.lanes[id]
	l.deleted = true
	l.replays = nil
	for _, d := range l.queue() {
		d.Cancel()
	}
	s.reset(l)
}

func (s *fakeStore) publish(account int64, events []models.Event) {
	log := s.log(account)
	for _, e := range events {
		e.Seq = log.head() + 1
		log.events = append(log.events, e)
	}
}

func (s *fakeStore) addSend(d models.Delivery, url string) {
	d.URLKey = models.URLKey(url)
	d.Doubtful = true
	s.addLane(d.LaneID).save(d)
}

func (l *fakeLane) save(deliveries ...models.Delivery) {
	for _, d := range deliveries {
		stored := l.byID[d.ID]
		if stored == nil {
			stored = &models.Delivery{}
			l.byID[d.ID] = stored
		}
		*stored = d
		if d.State == models.Pending && !l.listed[d.ID] {
			l.listed[d.ID] = true
			l.pending = append(l.pending, stored)
		}
	}
}

func (l *fakeLane) queue() []*models.Delivery {
	l.pending = slices.DeleteFunc(l.pending, func(d *models.Delivery) bool {
		if d.State != models.Pending {
			delete(l.listed, d.ID)
		}
		return d.State != models.Pending
	})
	return l.pending
}

// all returns the lane's deliveries, oldest first.
func (l *fakeLane) all() []models.Delivery {
	all := make([]models.Delivery, 0, len(l.byID))
	for _, d := range l.byID {
		all = append(all, *d)
	}
	slices.SortFunc(all, byAge)
	return all
}

func byAge(a, b models.Delivery) int { return a.ID.Compare(b.ID) }

func (s *fakeStore) lanesOf(account int64) (lanes []*fakeLane) {
	for _, id := range slices.Sorted(maps.Keys(s.lanes)) {
		if id.Account() == account {
			lanes = append(lanes, s.lanes[id])
		}
	}
	return lanes
}

func (s *fakeStore) erase(account, seq int64) {
	log := s.log(account)
	if log.events[seq-1].Erased() {
		return
	}
	log.events[seq-1].Size = 0
	log.erasures++
	for _, l := range s.lanesOf(account) {
		for _, d := range l.byID {
			wasPending := d.State == models.Pending
			if slices.Contains(d.Seqs, seq) && d.Erase(seq) && wasPending {
				s.reset(l)
			}
		}
	}
}

func (s *fakeStore) replay(id models.LaneID, replayID models.ID, seqs []int64) (picked []int64) {
	l := s.lanes[id]
	own := l.webhook.Cursor(l.Lane)
	for _, seq := range seqs {
		e := &s.log(id.Account()).events[seq-1]
		if !e.Erased() && l.webhook.Filters.Match(e.Name) && !own.Wants(e) {
			picked = append(picked, seq)
		}
	}
	if len(picked) > 0 {
		l.replays = append(l.replays, models.Cursor{LaneID: id, ID: replayID, Position: picked[0] - 1, Last: picked[len(picked)-1], Spans: filter.Only(picked)})
		s.reset(l)
	}
	return picked
}

// waiting counts the events up to a position that a cursor wants.
func (s *fakeStore) waiting(c models.Cursor, upTo int64) (count int64) {
	events := s.log(c.LaneID.Account()).events
	for seq := c.Position + 1; seq <= min(upTo, c.Last); seq++ {
		if c.Wants(&events[seq-1]) {
			count++
		}
	}
	return count
}

func (s *fakeStore) skip(id models.LaneID, upTo int64) (skipped models.Skipped) {
	l := s.lanes[id]
	upTo = cmp.Or(upTo, s.log(id.Account()).head())
	for _, c := range s.state(id).Cursors() {
		skipped.Events += s.waiting(c, upTo)
	}
	l.Cursor = max(l.Cursor, upTo)
	for i := range l.replays {
		l.replays[i].Position = max(l.replays[i].Position, upTo)
	}
	l.dropEndedReplays()
	for _, d := range l.byID {
		if d.State == models.Pending || d.State == models.Failed {
			skipped.Events += int64(len(d.SkipUpTo(upTo)))
			if d.State == models.Cancelled {
				skipped.Deliveries++
			}
		}
	}
	s.reset(l)
	return skipped
}

func (l *fakeLane) dropEndedReplays() {
	l.replays = slices.DeleteFunc(l.replays, func(c models.Cursor) bool { return c.Position >= c.Last })
}

func (l *fakeLane) makeDue(d models.Delivery) {
	d.State = models.Pending
	d.DueAt = models.AtOnce
	l.save(d)
}

func (s *fakeStore) retry(d models.Delivery) bool {
	l := s.lanes[d.LaneID]
	if l.deleted || l.byID[d.ID].Closed != models.NotClosed {
		return false
	}
	l.makeDue(*l.byID[d.ID])
	s.reset(l)
	return true
}

func (s *fakeStore) split(d models.Delivery) []models.Delivery {
	l := s.lanes[d.LaneID]
	whole := l.byID[d.ID]
	if l.deleted || !whole.Splittable() || whole.State == models.Delivered || whole.Closed != models.NotClosed {
		return nil
	}
	whole.Isolated = true
	halves := whole.Split()
	l.save(halves...)
	s.reset(l)
	return halves
}

func (s *fakeStore) cancel(id models.LaneID) {
	l := s.lanes[id]
	cancelled := false
	for _, d := range l.byID {
		if d.State == models.Pending || d.State == models.Failed {
			d.Cancel()
			cancelled = true
		}
	}
	if cancelled {
		s.reset(l)
	}
}

func (s *fakeStore) state(id models.LaneID) *models.LaneState {
	l := s.lanes[id]
	if l == nil || l.deleted {
		return nil
	}
	state := &models.LaneState{Lane: l.Lane, Webhook: l.webhook, Replays: slices.Clone(l.replays)}
	for _, d := range l.queue() {
		if state.DueAt == 0 || d.DueAt < state.DueAt {
			state.DueAt = d.DueAt
		}
	}
	return state
}

func (s *fakeStore) queue(q models.QueueQuery) (first []models.Delivery) {
	order := func(a, b *models.Delivery) int {
		switch {
		case q.Order == models.OldestFailed && a.Isolated != b.Isolated && a.Isolated:
			return 1
		case q.Order == models.OldestFailed && a.Isolated != b.Isolated:
			return -1
		case (q.Order == models.UntriedFirst || q.Order == models.RetriesByTime) && a.DueAt != b.DueAt:
			return cmp.Compare(a.DueAt, b.DueAt)
		default:
			return a.ID.Compare(b.ID)
		}
	}
	onlyRetries := q.Order == models.RetriesByTime || q.Order == models.OldestFailed
	var best []*models.Delivery
	for _, d := range s.lanes[q.Lane].queue() {
		leftOut := onlyRetries && d.DueAt == models.Untried || q.Order == models.ByAge && d.ID.Compare(q.After) <= 0 || slices.Contains(q.ExceptURLs, d.URLKey)
		if leftOut || len(best) == q.Limit && order(d, best[q.Limit-1]) > 0 {
			continue
		}
		i, _ := slices.BinarySearchFunc(best, d, order)
		best = slices.Insert(best, i, d)
		best = best[:min(len(best), q.Limit)]
	}
	for _, d := range best {
		first = append(first, *d)
	}
	return first
}

func (s *fakeStore) record(p *models.Progress) error {
	l := s.lanes[p.Lane]
	current := l.Epoch == p.Epoch
	var stored []models.Delivery
	for _, id := range slices.Compact(slices.SortedFunc(slices.Values(p.Concerns()), models.ID.Compare)) {
		if d := l.byID[id]; d != nil {
			stored = append(stored, *d)
		}
	}
	merged := p.Merge(stored, current)
	l.save(merged.Deliveries...)
	s.alerts = append(append(s.alerts, merged.Alerts...), p.Alerts...)
	moved := p.Formed == nil || current && s.form(l, p.Formed)
	l.recordSuccesses(p)
	s.recordLane(l, p, current)
	if p.Leaving || merged.Split || len(p.Revivals) > 0 {
		s.reset(l)
	}
	if merged.Stale || !moved {
		return models.ErrStale
	}
	return nil
}

func (l *fakeLane) recordSuccesses(p *models.Progress) {
	for _, r := range p.Results {
		if d := l.byID[r.Delivery.ID]; r.Delivery.State == models.Delivered && d != nil {
			d.State = models.Delivered
			d.DueAt = 0
			d.ScheduledAt = 0
			d.Doubtful = true
			d.Attempts = r.Delivery.Attempts
			d.AttemptedAt = r.Delivery.AttemptedAt
		}
	}
}

func (s *fakeStore) form(l *fakeLane, f *models.Formed) bool {
	position := &l.Cursor
	if f.Cursor.ID != (models.ID{}) {
		i := slices.IndexFunc(l.replays, func(c models.Cursor) bool { return c.ID == f.Cursor.ID })
		if i < 0 {
			return false
		}
		position = &l.replays[i].Position
	}
	if *position != f.Cursor.Position || len(f.Deliveries) > 0 && f.Erasures != s.log(l.ID.Account()).erasures {
		return false
	}
	*position = f.To
	l.dropEndedReplays()
	for _, d := range f.Deliveries {
		d.Doubtful = true
		l.save(d)
	}
	return true
}

func (s *fakeStore) recordLane(l *fakeLane, p *models.Progress, current bool) {
	if p.Health != nil {
		l.Health = *p.Health
	}
	if p.Repaired && l.FailingSince != 0 {
		l.Repairs++
		s.announced = append(s.announced, l.ID)
	}
	if p.Pause && current && !l.deleted {
		s.updateWebhook(l.ID, func(w *models.Webhook) {
			w.Paused = true
			w.PauseReason = api.PausedByReceiver
		})
	}
	if p.AttemptedAfter != 0 {
		for _, d := range l.queue() {
			if d.AttemptedAt > p.AttemptedAfter {
				d.DueAt = models.AtOnce
				d.AttemptedAt = p.AttemptedAfter
				d.ScheduledAt = min(d.ScheduledAt, models.Untried)
			}
		}
	}
	for _, r := range p.Revivals {
		if !l.deleted {
			l.revive(r)
		}
	}
}

func (l *fakeLane) revive(r models.Revival) {
	for _, d := range l.byID {
		inState := d.State == models.Pending || d.State == models.Failed && !r.PendingOnly
		named := len(r.Only) == 0 || slices.Contains(r.Only, d.ID)
		if inState && named && len(d.Seqs) > 0 && d.LastFailure > r.After && d.LastFailure <= r.UpTo {
			l.makeDue(*d)
		}
	}
}
