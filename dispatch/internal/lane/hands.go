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
	// trial is set if this is the single request that is sent first after a hold has ended. It points to that hold.
	trial *hold
	// failuresBefore and successesBefore are the lane's counts of failures and successes at the time the request started.
	failuresBefore, successesBefore int64
}

// hands holds the deliveries that a lane is working on, from when each is picked until its result is stored, so that none is picked twice.
// Such a delivery is said to be "in the lane's hands".
type hands struct {
	all map[models.ID]*Request
	// ready are picked and not started, in the order in which they will start.
	ready    []*Request
	inFlight int
	// successes counts the accepted requests.
	successes int64
	// newest is the greatest id in all.
	newest models.ID
	// settled are the deliveries whose results are stored. They stay in all while a read of the queue is under way, since that read may
	// still show them as pending.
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

// start removes the first request from ready, and counts it as in flight.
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
