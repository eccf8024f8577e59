package models

import "slices"

// Progress is what a lane has done since its last write. It is stored as a whole.
type Progress struct {
	Lane LaneID
	// Epoch is the epoch under which the lane acted. Formed, Claims and Pause are applied only if it is still the stored one.
	Epoch int64

	// Formed and Claims are stored before their requests are sent. Results, Releases and Emptied say what became of picked deliveries.
	Formed   *Formed
	Claims   []Claim
	Results  []Result
	Releases []Release
	// Emptied lists deliveries to cancel, since all that they carried is erased.
	Emptied []ID

	// Health, if it is set, replaces the lane's stored health. Succeeded only sets LastSuccessAt to the time of the commit.
	Health    *Health
	Succeeded bool
	// Repaired tells the lane that a test has succeeded.
	Repaired bool
	Alerts   []Alert
	Pause    bool
	Revivals []Revival
	// AttemptedAfter, if it is set, is a time in the future. A pending delivery whose last attempt is later than that was scheduled by a
	// wrong clock, and becomes due at once.
	AttemptedAfter Millis

	// Leaving is set once this node has stopped the lane. The write then tells the lane's new node to reload it.
	Leaving  bool
	HandOver *HandOver
}

// Formed moves a cursor, and stores the deliveries for the events that it passes. It is applied only if the stored cursor is still where
// the lane saw it, so that no event gets into two deliveries.
type Formed struct {
	// Cursor has the position that the move starts from.
	Cursor     Cursor
	To         int64
	Deliveries []Delivery
	// Erasures is the Log.Erasures under which the events were read.
	Erasures int64
}

// Claim makes a stored batch doubtful before it is sent. It holds only if nobody else has sent it since the lane read it.
type Claim struct {
	ID       ID
	Attempts int
	// Was is the delivery's Claim as it was read, and Now its new one.
	Was, Now int64
}

// Release clears Doubtful on a batch that was formed or claimed, and then not sent.
type Release struct {
	ID    ID
	Claim int64
}

// Result is a finished attempt.
type Result struct {
	// Delivery is the delivery's state after the attempt, and WasDueAt is the DueAt that it had before.
	Delivery Delivery
	WasDueAt Millis
	Attempt  Attempt
	// Erasures is the Log.Erasures under which the request's contents were read.
	Erasures int64
	// Split has two halves take the delivery's place.
	Split bool
	// Alert is raised only if the result is applied to a delivery that was still pending.
	Alert *Alert
}

// Revival gives an extra try to the pending and failed deliveries whose LastFailure is greater than After and at most UpTo.
type Revival struct {
	After, UpTo int64
	// Only, unless it is empty, narrows them to these.
	Only        []ID
	PendingOnly bool
}

// HandOver tells the lane's next node which requests are in flight, so that
// it does not repeat them before Until, when they will have timed out.
type HandOver struct {
	InFlight  []ID
	At, Until Millis
}

// needsLane reports whether storing the progress needs the lane's row. Successes and alerts alone do not.
func (p *Progress) needsLane() bool {
	return p.Formed != nil || p.Health != nil || p.Pause || p.Leaving || p.Repaired || len(p.Revivals) > 0 || p.AttemptedAfter != 0 || len(p.Concerns()) > 0
}

// Concerns lists the stored deliveries that Merge needs. Successes are not among them, since a success is stored whatever else has happened
// to its delivery.
func (p *Progress) Concerns() []ID {
	ids := slices.Clone(p.Emptied)
	for _, claim := range p.Claims {
		ids = append(ids, claim.ID)
	}
	for _, release := range p.Releases {
		ids = append(ids, release.ID)
	}
	for i := range p.Results {
		if d := &p.Results[i].Delivery; d.State != Delivered {
			ids = append(ids, d.ID)
		}
	}
	if p.HandOver != nil {
		ids = append(ids, p.HandOver.InFlight...)
	}
	return ids
}
