// Package gateway is what a user can do with waggle, with the validation and the
// kinds of error. The API and the console both call it. They check a caller's
// scopes in their route tables; which objects the caller sees is decided here.
package gateway

import (
	"context"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/dispatch"
	"github.com/waggle/waggle/internal/alerts"
	"github.com/waggle/waggle/internal/egress"
	"github.com/waggle/waggle/internal/fresh"
	"github.com/waggle/waggle/internal/metrics"
	"github.com/waggle/waggle/models"
)

// EchoMode says which webhooks must pass the echo handshake before they are registered.
type EchoMode string

// The values of --echo.
const (
	EchoBillbee  EchoMode = "billbee"
	EchoAll      EchoMode = "all"
	EchoOptional EchoMode = "optional"
)

// Config is what a Gateway is made of.
type Config struct {
	Store      *models.Store
	Auth       *auth.Authenticator
	Dispatcher *dispatch.Dispatcher
	Egress     *egress.Client
	Notifier   *alerts.Notifier
	Metrics    *metrics.Metrics
	Echo       EchoMode
}

// Gateway has a method for each thing that a user can do. Explain turns their errors into messages.
type Gateway struct {
	Directory
	parts     Config
	startedAt models.Millis

	types       fresh.Value[*eventTypes]
	accounts    *accountCache
	feedGrants  *lru.Cache[holderKey, *fresh.Value[*models.Grant]]
	secretsSeen *lru.Cache[secretName, time.Time]
	// callouts has a *rate.Limiter for each account.
	callouts sync.Map
	limits   limits
	health   health
}

// New returns a Gateway.
func New(config Config) *Gateway {
	feedGrants, _ := lru.New[holderKey, *fresh.Value[*models.Grant]](maxFeedGrants) // The size is positive.
	secretsSeen, _ := lru.New[secretName, time.Time](maxSecretsSeen)                // The size is positive.
	g := &Gateway{parts: config, startedAt: models.Now(), accounts: newAccountCache(config.Store), secretsSeen: secretsSeen, feedGrants: feedGrants}
	g.Directory = Directory{store: config.Store, changed: g.accountsChanged}
	return g
}

func (g *Gateway) accountsChanged() {
	g.parts.Auth.Changed()
	g.accounts.forget()
	g.limits.generation.Add(1)
}

// These limit an account's handshakes, tests and other calls that make waggle send a request at once.
const (
	calloutsPerSecond = 100
	calloutBurst      = 1000
)

func (g *Gateway) mayCallOut(p auth.Principal) error {
	stored, _ := g.callouts.LoadOrStore(p.AccountID, rate.NewLimiter(calloutsPerSecond, calloutBurst))
	if limiter, _ := stored.(*rate.Limiter); limiter.Allow() {
		return nil
	}
	err := Refuse(TooMany, "an account may cause %d handshakes and tests a second, in bursts of up to %d: slow down", calloutsPerSecond, calloutBurst)
	err.RetryAfter = time.Second
	return err
}

const (
	// healthFor is how long the result of a health check is reused, so that callers without credentials cannot cause many writes.
	healthFor     = 250 * time.Millisecond
	healthTimeout = 2 * time.Second
)

type health struct {
	mu  sync.Mutex
	at  time.Time
	err error
}

// Health reports whether this node can store an event, and deliver.
func (g *Gateway) Health(ctx context.Context) error {
	if err := g.parts.Dispatcher.Health(); err != nil {
		return err
	}
	g.health.mu.Lock()
	defer g.health.mu.Unlock()
	if time.Since(g.health.at) > healthFor {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), healthTimeout)
		defer cancel()
		g.health.err = g.store.Probe(ctx)
		g.health.at = time.Now()
	}
	return g.health.err
}
