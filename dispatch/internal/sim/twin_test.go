package sim

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/models"
)

// This is the suite that holds the fake store and the real ones to the same behaviour:
// random runs in which each call goes to both, and all answers and all deliveries must agree.
func TestTheFakeStoreAgreesWithTheRealOne(t *testing.T) {
	runs := uint64(4)
	if *seedFlag != 0 {
		runs = 1
	}
	for run := range runs {
		seed := max(*seedFlag, *fromFlag) + run
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, seed)
			twin := newTwinStore(t, w)
			w.store = twin
			w.runRandomly(actionsPerRun / 2)
			twin.compareAll()
			t.Logf("%d calls", twin.calls)
		})
	}
}

// twinStore passes each call to the fake and to a real store.
type twinStore struct {
	*testing.T
	world *world
	fake  *fakeStore
	real  *models.Store
	calls int
	// eventIDs are by account and position, and replayIDs map the fake's to the real store's.
	eventIDs  map[[2]int64]models.ID
	replayIDs map[models.ID]models.ID
}

func newTwinStore(t *testing.T, w *world) *twinStore {
	opened, err := models.Open(t.Context(), models.Location{URL: rig.Database(t), File: filepath.Join(t.TempDir(), "waggle.db")})
	rig.Check(t, err)
	t.Cleanup(func() { rig.Check(t, opened.Close()) })
	rig.Check(t, opened.Unlock(t.Context(), models.MasterKey{7}))
	return &twinStore{T: t, world: w, fake: w.fake, real: opened, eventIDs: map[[2]int64]models.ID{}, replayIDs: map[models.ID]models.ID{}}
}

func agree[T any](s *twinStore, what string, fake, actual T) T {
	s.Helper()
	s.calls++
	// Printing makes no difference between an empty list and none.
	if !reflect.DeepEqual(fake, actual) && fmt.Sprintf("%+v", fake) != fmt.Sprintf("%+v", actual) {
		s.world.fail("differs", "%s:\nfake %+v\nreal %+v", what, fake, actual)
	}
	return fake
}

func (s *twinStore) compareAll() {
	for _, h := range s.world.hooks {
		if s.fake.lanes[h.id] != nil {
			s.compare(h.id)
		}
	}
}

func (s *twinStore) compare(id models.LaneID) {
	s.Helper()
	stored, err := s.real.Deliveries(s.Context(), models.DeliveryQuery{Account: id.Account(), Lanes: []models.LaneID{id}, Limit: math.MaxInt32})
	rig.Check(s, err)
	slices.Reverse(stored)
	all := s.fake.lanes[id].all()
	agree(s, "the number of deliveries", len(all), len(stored))
	for i := range all {
		agree(s, "a delivery", all[i], stored[i])
	}
	s.state(id)
}

func (s *twinStore) addAccount() int64 {
	account := models.Account{Name: s.real.NewID().String()}
	key := models.Key{ID: keyOf(int64(len(s.fake.logs) + 1)), Hash: make([]byte, 32), Scopes: []string{"publish"}}
	rig.Check(s, s.real.CreateAccount(s.Context(), &account, key))
	return agree(s, "a new account", s.fake.addAccount(), account.ID)
}

func keyOf(account int64) models.ID { return models.ID{byte(account)} }

func (s *twinStore) addWebhook(account int64, w models.Webhook) models.LaneID {
	stored := w
	rig.Check(s, s.real.CreateWebhook(s.Context(), account, keyOf(account), &stored))
	return agree(s, "a new lane", s.fake.addWebhook(account, w), stored.LaneID)
}

func (s *twinStore) updateWebhook(id models.LaneID, change func(*models.Webhook)) {
	rig.Check(s, s.real.UpdateWebhook(s.Context(), id, keyOf(id.Account()), change))
	s.fake.updateWebhook(id, change)
}

func (s *twinStore) deleteWebhook(id models.LaneID) {
	rig.Check(s, s.real.DeleteWebhooks(s.Context(), models.WebhookQuery{Account: id.Account(), Lanes: []models.LaneID{id}}))
	s.fake.deleteWebhook(id)
	s.compare(id)
}

func (s *twinStore) publish(account int64, events []models.Event) {
	stored := make([]models.NewEvent, len(events))
	for i, e := range events {
		stored[i] = models.NewEvent{Name: e.Name, Data: []byte("{}")}
	}
	// A skip can part two calls only if they have different times.
	time.Sleep(2 * time.Millisecond)
	appended, err := s.real.Append(s.Context(), account, stored)
	rig.Check(s, err)
	for i, id := range appended.IDs {
		s.eventIDs[[2]int64{account, s.fake.log(account).head() + 1 + int64(i)}] = id
	}
	s.fake.publish(account, events)
}

func (s *twinStore) addSend(d models.Delivery, url string) {
	_, err := s.real.AddDelivery(s.Context(), d, models.Payload{URL: url, Data: []byte("{}")}, models.Idempotency{})
	rig.Check(s, err)
	s.fake.addSend(d, url)
}

func (s *twinStore) erase(account, seq int64) {
	rig.Check(s, s.real.EraseEvent(s.Context(), account, s.eventIDs[[2]int64{account, seq}]))
	s.fake.erase(account, seq)
	s.compareAll()
}

func (s *twinStore) realState(id models.LaneID) *models.LaneState {
	states, err := s.real.LaneStates(s.Context(), id, id)
	rig.Check(s, err)
	if len(states) == 0 {
		return nil
	}
	return &states[0]
}

func (s *twinStore) replay(id models.LaneID, replayID models.ID, seqs []int64) []int64 {
	var replay models.Replay
	for _, seq := range seqs {
		replay.Events = append(replay.Events, s.eventIDs[[2]int64{id.Account(), seq}])
	}
	count, err := s.real.Replay(s.Context(), *s.realState(id), replay, false)
	rig.Check(s, err)
	if replays := s.realState(id).Replays; count > 0 {
		s.replayIDs[replayID] = replays[len(replays)-1].ID
	}
	picked := s.fake.replay(id, replayID, seqs)
	agree(s, "the events of a replay", int64(len(picked)), count)
	return picked
}

func (s *twinStore) skip(id models.LaneID, upTo int64) models.Skipped {
	until := s.eventIDs[[2]int64{id.Account(), upTo}].CreatedAt()
	counted, err := s.real.Skip(s.Context(), id, until, true)
	rig.Check(s, err)
	skipped, err := s.real.Skip(s.Context(), id, until, false)
	rig.Check(s, err)
	agree(s, "a dry run and its skip", counted, skipped)
	defer s.compare(id)
	return agree(s, "a skip", s.fake.skip(id, upTo), skipped)
}

func (s *twinStore) retry(d models.Delivery) bool {
	possible, err := s.real.Retry(s.Context(), d)
	rig.Check(s, err)
	return agree(s, "a retry", s.fake.retry(d), possible)
}

func (s *twinStore) split(d models.Delivery) []models.Delivery {
	halves, err := s.real.Split(s.Context(), d)
	if _, isRefusal := errors.AsType[models.RefusalError](err); !isRefusal {
		rig.Check(s, err)
	}
	defer s.compare(d.LaneID)
	return agree(s, "a split", s.fake.split(d), halves)
}

func (s *twinStore) cancel(id models.LaneID) {
	_, err := s.real.ChangeAll(s.Context(), models.DeliveryQuery{Account: id.Account(), Lanes: []models.LaneID{id}, Open: true}, models.BulkCancel)
	rig.Check(s, err)
	s.fake.cancel(id)
	s.compare(id)
}

func (s *twinStore) state(id models.LaneID) *models.LaneState {
	fake, actual := s.fake.state(id), s.realState(id)
	if agree(s, "whether a lane exists", fake != nil, actual != nil) {
		agree(s, "a lane", s.essence(fake), s.essence(actual))
	}
	return fake
}

// essence describes what of a lane's state does not depend on the real clock or on real ids.
func (s *twinStore) essence(state *models.LaneState) string {
	l := state.Lane
	l.Revision = 0
	l.LastSuccessAt = 0
	var text strings.Builder
	fmt.Fprintf(&text, "%+v, due at %d", l, state.DueAt)
	if w := state.Webhook; w != nil {
		fmt.Fprintf(&text, ", paused %t %q, at %s", w.Paused, w.PauseReason, w.URI)
	}
	for _, c := range state.Cursors() {
		fmt.Fprint(&text, ", a cursor ", c.Position, c.Last, c.Spans)
	}
	return text.String()
}

func (s *twinStore) queue(q models.QueueQuery) []models.Delivery {
	stored, err := s.real.Queue(s.Context(), q)
	rig.Check(s, err)
	return agree(s, fmt.Sprintf("the queue %+v", q), s.fake.queue(q), stored)
}

func (s *twinStore) record(p *models.Progress) error {
	forReal := *p
	if p.Formed != nil {
		formed := *p.Formed
		formed.Cursor.ID = s.replayIDs[formed.Cursor.ID]
		forReal.Formed = &formed
	}
	err := s.real.RecordNow(s.Context(), &forReal)
	return agree(s, describe{p}.String(), s.fake.record(p), err)
}
