package lane

import (
	"github.com/waggle/waggle/dispatch/internal/budget"
	"github.com/waggle/waggle/models"
)

// Request is a delivery that a lane has picked for one attempt. It has no contents:
// whoever sends it reads those, within the memory that the lane was granted for it.
type Request struct {
	Delivery models.Delivery
	// Webhook is as it was when the request started, and nil for a direct send.
	Webhook *models.Webhook

	// stored is set once the database has all that it must have before the request may start.
	stored   bool
	inFlight bool
	grant    budget.Grant
	// probe is set if it was picked to find out whether the receiver is back.
	probe bool
	// trial is the hold after which it goes alone, if it does.
	trial *hold
	// failuresBefore and successesBefore are the lane's counts when it started.
	failuresBefore, successesBefore int64
}

// hands has each delivery from when it is picked until its result is stored, so that none is picked twice.
type hands struct {
	all map[models.ID]*Request
	// ready are picked and not started, in the order in which they will start.
	ready    []*Request
	inFlight int
	// successes counts the accepted requests.
	successes int64
	// newest is the greatest id in all.
	newest models.ID
	// settled have their results stored. They stay in all while a read is under way that may show them as they were.
	settled []models.ID
}

func (h *hands) has(id models.ID) bool { return h.all[id] != nil }

func (h *hands) add(r *Request) {
	if len(h.all) == 0 || r.Delivery.ID.Compare(h.newest) > 0 {
		h.newest = r.Delivery.ID
	}
	h.all[r.Delivery.ID] = r
	h.ready = append(h.ready, r)
}

// start takes the first that is ready.
func (h *hands) start() *Request {
	r := h.ready[0]
	h.ready[0] = nil
	h.ready = h.ready[1:]
	h.inFlight++
	r.inFlight = true
	return r
}

func (h *hands) forgetSettled() {
	for _, id := range h.settled {
		delete(h.all, id)
	}
	h.settled = h.settled[:0]
}
