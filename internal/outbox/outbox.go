// Package outbox publishes the rows that an application commits to the table waggle_outbox
// in its own database, and deletes them once the gateway has acknowledged them.
//
// It keeps no state of its own. A row stays until its event is stored, and the row's
// idempotency key makes any number of tries into one event.
package outbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/waggle/waggle/client"
	"github.com/waggle/waggle/internal/wait"
	"github.com/waggle/waggle/models"
)

const (
	pollEvery       = 50 * time.Millisecond
	databaseTimeout = 10 * time.Second

	// maxListed is how many rows one listing returns. Each listing reads the index entries
	// of all waiting rows, so a long backlog must be worked off in few, large listings.
	maxListed = 50000
	// sharedCallTimeout is how long one account can hold up a call that it shares with others.
	sharedCallTimeout = 5 * time.Second
	// ownCallTimeout is for the call of one held account.
	ownCallTimeout = time.Minute
	// maxTurns is how many held accounts are tried at once.
	maxTurns = 8
	// maxConnections leaves one each for the lock and the common stream's reads and deletes, beside the turns.
	maxConnections = maxTurns + 3
)

// Outbox moves rows from one database to one gateway.
type Outbox struct {
	database models.ForeignDatabase
	gateway  *client.Client
	log      *slog.Logger

	holds  holds
	status status
}

// New returns an Outbox for the database at a mysql:// URL. It makes no connection.
func New(from string, gateway *client.Client, log *slog.Logger) (*Outbox, error) {
	database, err := models.ParseForeignDatabase(from)
	if err != nil {
		return nil, err
	}
	o := &Outbox{database: database, gateway: gateway.Once(), log: log}
	o.holds.byAccount = map[string]*hold{}
	return o, nil
}

// Run works until ctx ends. After any failure it lets go of the lock, so that another command
// can take over, and starts afresh. It returns an error only if the database is not set up at the start.
func (o *Outbox) Run(ctx context.Context) error {
	failures := 0
	for {
		err := o.connectAndWork(ctx)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // Being told to stop is no failure.
		}
		if advice := setupAdvice(err); advice != "" && !o.status.tableSeen.Load() {
			return fmt.Errorf("%w\n%s", err, advice)
		}
		if wasHealthy := o.status.fail(err); wasHealthy {
			failures = 0
		}
		failures++
		pause := setbackOf(err).wait(failures)
		o.log.Error("the outbox is stopped, and will try again", "error", err, "wait", pause)
		wait.For(ctx, pause)
	}
}

// setupAdvice says what to do about an error that waiting does not cure, and is empty for any other.
func setupAdvice(err error) string {
	const (
		databaseDenied, loginDenied, unknownDatabase = 1044, 1045, 1049
		unknownColumn, unknownTable, unknownIndex    = 1054, 1146, 1176
		tableDenied, columnDenied                    = 1142, 1143
	)
	switch number := errorNumber(err); {
	case slices.Contains([]uint16{databaseDenied, loginDenied, unknownDatabase}, number):
		return "Check the user, the password and the database's name in --from."
	case slices.Contains([]uint16{unknownColumn, unknownTable, unknownIndex}, number):
		return "Create the table with the statement that `waggle outbox --schema` prints."
	case number == tableDenied, number == columnDenied:
		return "The table waggle_outbox must exist, and the user needs SELECT, UPDATE and DELETE on it."
	default:
		return ""
	}
}

// connectAndWork returns at the first failure that is not about one row or one account.
func (o *Outbox) connectAndWork(ctx context.Context) error {
	db := o.database.Open(maxConnections)
	defer db.Close()
	if err := o.checkBothEnds(ctx, table{db}); err != nil {
		return err
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	exclusive := &lock{conn: conn}
	if err := o.awaitLock(ctx, exclusive); err != nil {
		return err
	}
	o.status.active.Store(true)
	defer o.status.active.Store(false)
	o.log.Info("publishing the outbox", "database", o.database.String(), "gateway", o.gateway.URL())

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return exclusive.keep(ctx) })
	group.Go(func() error { return o.stream(ctx, table{db}) })
	group.Go(func() error { return o.giveTurns(ctx, table{db}) })
	return group.Wait()
}

// checkBothEnds checks the table and the gateway. It runs before the lock is taken, so that a process that cannot work does not keep out one
// that can.
func (o *Outbox) checkBothEnds(ctx context.Context, t table) error {
	checking, cancel := context.WithTimeout(ctx, databaseTimeout)
	defer cancel()
	if err := t.check(checking); err != nil {
		return fmt.Errorf("%s: %w", o.database, err)
	}
	o.status.tableSeen.Store(true)
	return o.checkGateway(ctx)
}

func (o *Outbox) checkGateway(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, sharedCallTimeout)
	defer cancel()
	if err := o.gateway.CanPublish(ctx); err != nil {
		return fmt.Errorf("call the gateway: %w", err)
	}
	return nil
}

func (o *Outbox) awaitLock(ctx context.Context, exclusive *lock) error {
	for tries := 0; ; tries++ {
		mayWork, err := exclusive.try(ctx)
		if err != nil {
			return err
		}
		if exclusive.forbidden != nil {
			o.log.Warn("the server forbids GET_LOCK, so a second command would repeat this one's calls; each row is still one event", "error", exclusive.forbidden)
		}
		if mayWork {
			return nil
		}
		if tries == 0 {
			o.log.Info("standing by, since another command has the outbox")
		}
		o.status.succeed()
	}
}

// stream publishes the rows of all accounts that are not held, oldest first.
func (o *Outbox) stream(ctx context.Context, t table) error {
	for {
		started := time.Now()
		entries, err := t.listExcept(ctx, o.holds.accounts(), maxListed)
		if err != nil {
			return err
		}
		// If listing is slow, the next one is put off so that the database spends at most half of its time on listings.
		next := started.Add(max(pollEvery, 2*time.Since(started)))
		if err := o.newPass(t, sharedCallTimeout).run(ctx, entries); err != nil {
			return err
		}
		o.status.succeed()
		if len(entries) < maxListed && !wait.For(ctx, time.Until(next)) {
			return ctx.Err()
		}
	}
}

// giveTurns tries each held account when it is due.
func (o *Outbox) giveTurns(ctx context.Context, t table) error {
	turns, ctx := errgroup.WithContext(ctx)
	turns.SetLimit(maxTurns)
	for wait.For(ctx, pollEvery) {
		for _, account := range o.holds.due(time.Now()) {
			turns.Go(func() error {
				outcome, err := o.takeTurn(ctx, t, account)
				if o.holds.endTurn(account, outcome) {
					o.log.Info("an account's rows are no longer held back", "account", account)
				}
				return err
			})
		}
	}
	return turns.Wait()
}

func (o *Outbox) takeTurn(ctx context.Context, t table, account string) (turn, error) {
	entries, err := t.listOf(ctx, account, maxCallRows)
	if err != nil {
		return failed, err
	}
	own := o.newPass(t, ownCallTimeout)
	err = own.run(ctx, entries)
	switch {
	case err != nil || own.hasStopped(account):
		return failed, err
	case len(entries) == maxCallRows:
		return advanced, nil
	default:
		return caughtUp, nil
	}
}

func setbackOf(err error) setback {
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		return setback{status: refusal.Status, message: refusal.Message, retryAfter: refusal.RetryAfter}
	}
	return setback{message: err.Error()}
}
