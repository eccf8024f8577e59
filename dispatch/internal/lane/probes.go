package lane

import "time"

const (
	firstProbeGap = time.Second
	// maxProbeGap is a little under a minute, which leaves time for a request, so that sending resumes within a minute of the receiver's
	// recovery.
	maxProbeGap = 55 * time.Second
	// maxRoundEvents and maxOutageEvents bound the waiting events that are sent singly to a rejecting receiver, in one round and in the
	// whole outage. After maxOutageEvents, each round has one event, as for a receiver that is down.
	maxRoundEvents  = 100
	maxOutageEvents = 1000
)

// probeGap returns the pause between two rounds of probes. It doubles with each earlier round, up to maxProbeGap.
func probeGap(earlier int) time.Duration {
	return min(firstProbeGap<<min(earlier, 16), maxProbeGap)
}

// probes paces the requests of an outage, which go out in rounds. A round has the oldest
// failed delivery, and then some events that were never tried. A receiver that is down gets
// one of those. One that rejects gets more each round, since it may only dislike the first few.
type probes struct {
	// nextAt is the steady time of the next round, and rounds counts those before.
	nextAt time.Duration
	rounds int
	// rejecting is set if the receiver rejected the last failed attempt, as opposed to being down or too busy.
	rejecting bool
	// size is how many new events the round may send, and events how many of those are left. The rest
	// may be used until the next round, so an event that is published meanwhile goes out at once.
	size, events int
	// oldest is set until the round has sent the oldest failed delivery.
	oldest bool
	// held counts the probes in the lane's hands.
	held int
	// repaired is set from when the lane learns of a repair until a probe is answered, or none is found to send.
	repaired bool
}

// restart plans a first round.
func (p *probes) restart(at time.Duration) {
	*p = probes{nextAt: at, size: 1, rejecting: p.rejecting, held: p.held}
}

// begin starts a round. probed is how many events this outage has already sent singly.
func (p *probes) begin(now time.Duration, probed int) {
	p.rounds++
	p.nextAt = now + probeGap(p.rounds)
	p.oldest = true
	if p.rejecting {
		p.size = max(min(2*p.size, maxRoundEvents, maxOutageEvents-probed), 1)
	} else {
		p.size = 1
	}
	p.events = p.size
}

// note takes in whether the receiver rejected an attempt or was down.
func (p *probes) note(rejected bool) {
	p.rejecting = rejected
	if !rejected {
		// A receiver that is down gets one event a round. So one is left if the round has sent none yet, and otherwise none.
		p.events = min(p.events, max(p.events-p.size+1, 0))
	}
}

// turn decides between retries and events that were never tried. Retries come first, until they fail. Each failed retry then gives new
// events priority for one request, and for as long as that retry took.
type turn struct {
	owed  int
	until time.Duration
}

func (t *turn) yield(now, took time.Duration, concurrency int) {
	t.owed = min(t.owed+1, concurrency)
	t.until = max(t.until, now+took)
}

func (t *turn) isFresh(now time.Duration) bool { return t.owed > 0 || now < t.until }

func (t *turn) take() { t.owed = max(t.owed-1, 0) }
