package dispatch

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/waggle/waggle/models"
)

const (
	// payloadsBytes bounds the payloads that are read ahead, and readAheadBytes those of one read.
	payloadsBytes  = 8 << 20
	readAheadBytes = 1 << 20
	// payloadRowBytes is what a payload in memory costs beyond its Data and its URL.
	payloadRowBytes = 512
	// payloadsFor is how long a cached payload is used, and so how late a change of its secret can take effect.
	payloadsFor = time.Second
)

// payloads keeps the payloads of the direct sends that lanes are about to make, which
// spares each request a query. One that is not there is read when it is needed.
type payloads struct {
	store *models.Store

	mu   sync.Mutex
	byID map[models.ID]*payload
	// oldestFirst may still list some that byID has dropped.
	oldestFirst []*payload
	bytes       int
}

// payload is a direct send or a test, with what signs it.
type payload struct {
	*models.Payload
	// secret is empty if the payload names none, or one that no longer exists.
	secret string
	// erasures is the account's count of erasures from before the payload was read.
	erasures int64
	readAt   time.Time
}

func (p *payload) bytes() int { return len(p.Data) + len(p.URL) + payloadRowBytes }

// readAhead caches the payloads of the first deliveries that are due. It ignores errors, since get reads a missing payload again and
// reports them.
func (c *payloads) readAhead(ctx context.Context, a *account, deliveries []models.Delivery) {
	var missing []models.Delivery
	bytes := 0
	now := models.Now()
	for _, d := range deliveries {
		if d.DueAt > now || bytes+d.Size > readAheadBytes {
			break
		}
		if c.find(a, d.ID) == nil {
			missing = append(missing, d)
			bytes += d.Size + payloadRowBytes
		}
	}
	if len(missing) < 2 {
		return
	}
	read, err := c.read(ctx, a, missing)
	if err != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, p := range read {
		c.byID[id] = p
		c.oldestFirst = append(c.oldestFirst, p)
		c.bytes += p.bytes()
	}
	c.evict(time.Now())
}

// evict drops the payloads that are older than payloadsFor, and the oldest ones while the cache exceeds payloadsBytes. c.mu is held.
func (c *payloads) evict(now time.Time) {
	for len(c.oldestFirst) > 0 && (c.bytes > payloadsBytes || now.Sub(c.oldestFirst[0].readAt) > payloadsFor) {
		p := c.oldestFirst[0]
		c.oldestFirst[0] = nil
		c.oldestFirst = c.oldestFirst[1:]
		c.bytes -= p.bytes()
		if c.byID[p.DeliveryID] == p {
			delete(c.byID, p.DeliveryID)
		}
	}
}

func (c *payloads) find(a *account, id models.ID) *payload {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.evict(time.Now())
	if p := c.byID[id]; p != nil && p.erasures == a.log.Erasures() {
		return p
	}
	return nil
}

// drop has the next attempt at a delivery read its payload and its secret anew.
func (c *payloads) drop(id models.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byID, id)
}

// errNoPayload fails an attempt, which is then retried. A missing payload must not pass for an erased one, which keeps its row: the
// database server may only be lagging.
var errNoPayload = errors.New("the database does not have its payload")

// get returns a delivery's payload.
func (c *payloads) get(ctx context.Context, a *account, d *models.Delivery) (*payload, error) {
	if p := c.find(a, d.ID); p != nil {
		return p, nil
	}
	read, err := c.read(ctx, a, []models.Delivery{*d})
	if err == nil && read[d.ID] == nil {
		return nil, errNoPayload
	}
	return read[d.ID], err
}

func (c *payloads) read(ctx context.Context, a *account, deliveries []models.Delivery) (map[models.ID]*payload, error) {
	erasures := a.log.Erasures()
	readAt := time.Now()
	stored, err := c.store.Payloads(ctx, a.id, deliveries)
	if err != nil {
		return nil, err
	}
	type secretName struct{ name, module string }
	secrets := map[secretName]string{}
	read := make(map[models.ID]*payload, len(stored))
	for id, p := range stored {
		name := secretName{p.SecretName, p.Module}
		if _, known := secrets[name]; !known && p.SecretName != "" {
			secrets[name], err = c.store.SecretValue(ctx, a.id, p.SecretName, p.Module)
			if err != nil && !errors.Is(err, models.ErrNotFound) {
				return nil, err
			}
		}
		read[id] = &payload{Payload: p, secret: secrets[name], erasures: erasures, readAt: readAt}
	}
	return read, nil
}
