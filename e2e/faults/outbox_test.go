//go:build linux

package faults

import (
	"context"
	"database/sql"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// application publishes by committing rows to its outbox. For the ledger, a commit is the acknowledgement.
type application struct {
	*run
	node     *node
	database string
	db       *sql.DB
	// link leads the commands to the database, and front to the gateway.
	link  *link
	front *rig.Receiver
	// stored springs when the gateway has stored a call, before the command hears of it. lostAnswers picks those of which it never does.
	stored      trap
	lostAnswers stride
}

func newApplication(t *testing.T) *application {
	t.Helper()
	database := rig.OutboxDatabase(t)
	r := newRun(t, setup{})
	a := &application{run: r, node: r.addNode(), database: database, db: rig.Connect(t, database), link: newLink(t, database), front: rig.NewReceiver(t)}
	r.populate()
	a.openFront()
	return a
}

// openFront leads the commands' calls to where the node now listens.
func (a *application) openFront() {
	forward := a.node.Forward()
	a.front.Answer(func(w http.ResponseWriter, request *http.Request) {
		answer := httptest.NewRecorder()
		forward(answer, request)
		if strings.Contains(answer.Body.String(), `"Ids":["`) {
			a.stored.spring()
			if a.lostAnswers.hit() {
				panic(http.ErrAbortHandler)
			}
		}
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	})
}

func (a *application) startCommand() *rig.Child {
	return rig.Background(a.t, a.node.OutboxCommand(a.node.Admin, a.link.url, "--url", a.front.URL))
}

// transact inserts rows, waits, and commits. The rows have the table's own random keys.
func (a *application) transact(c call, open time.Duration) {
	tx, err := a.db.BeginTx(a.ctx, nil)
	if err != nil {
		a.expect(err)
		return
	}
	for _, e := range c.events {
		_, err := tx.ExecContext(a.ctx, "INSERT INTO waggle_outbox (account, event, data) VALUES (?, ?, ?)", c.account, e.Name, e.Data)
		a.expect(err)
	}
	time.Sleep(open)
	a.expect(tx.Commit())
	for _, e := range c.events {
		a.ledger.acknowledge(e.Key, "a row")
	}
}

// startTransactions overlaps transactions, of which some commit long after later ones.
func (a *application) startTransactions() {
	ctx, stop := context.WithCancel(a.ctx)
	a.load.stop = stop
	for range 4 {
		d := a.dice.fork()
		a.load.calls.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(d.upTo(4 * a.usualGap())) {
				names := []string{"order.created", pick(d, []string{"order.updated", "article.created"})}
				a.transact(a.newCall(pick(d, a.accounts), names...), pick(d, []time.Duration{0, 0, 0, d.upTo(time.Second)}))
			}
		})
	}
}

// verifyRows checks the promise, and that the gateway has as many events as there were rows.
func (a *application) verifyRows() {
	a.t.Helper()
	a.stopLoad()
	rig.Eventually(a.t, "the outbox to be empty", func() bool {
		var left int
		rig.Check(a.t, a.db.QueryRowContext(a.ctx, "SELECT COUNT(*) FROM waggle_outbox").Scan(&left))
		return left == 0
	})
	rows := len(a.verify().Publications)
	events := 0
	for _, account := range a.accounts {
		for _, err := range a.node.as(account).Events(a.ctx, api.EventFilter{}) {
			rig.Check(a.t, err)
			events++
		}
	}
	if events != rows {
		a.t.Errorf("%d rows became %d events", rows, events)
	}
}

func TestOutboxThroughFaults(t *testing.T) {
	t.Parallel()
	a := newApplication(t)
	a.startTransactions()
	working := a.startCommand()
	awaitOutput(t, working, "publishing the outbox")

	for range scale(a.settings, 1, 10) {
		standby := a.startCommand()
		awaitOutput(t, standby, "standing by")
		a.stored.strike(t, "a stored call", working.Kill)
		awaitOutput(t, standby, "publishing the outbox")
		working = standby

		heal := a.lostAnswers.start(2)
		before := a.lostAnswers.hits.Load()
		rig.Eventually(t, "lost answers", func() bool { return a.lostAnswers.hits.Load() >= before+3 })
		heal()

		// The delete is the command's next word to the database.
		a.stored.strike(t, "a stored call", func() { heal = a.link.cut() })
		awaitOutput(t, working, "the outbox is stopped")
		heal()

		time.Sleep(a.dice.upTo(time.Second))
		working.Kill()
		working = a.startCommand()
		awaitOutput(t, working, "publishing the outbox")

		a.stored.strike(t, "a stored call", func() {
			a.front.Answer(rig.Status(http.StatusBadGateway))
			a.node.kill()
		})
		awaitOutput(t, working, "the outbox is stopped")
		a.node.start()
		a.openFront()
		// It has the lock again once a call of its is stored.
		a.stored.strike(t, "a stored call", func() {})
	}

	// A frozen command loses its lock, and wakes up to work beside the one that took over.
	standby := a.startCommand()
	a.stored.strike(t, "a stored call", func() { a.expect(working.Signal(syscall.SIGSTOP)) })
	awaitOutput(t, standby, "publishing the outbox")
	rig.Check(t, working.Signal(syscall.SIGCONT))
	awaitOutput(t, working, "standing by")
	a.verifyRows()
}

// The table is emptied while its rows are stored and not yet deleted, and new rows take their ids.
func TestOutboxThroughTruncate(t *testing.T) {
	t.Parallel()
	a := newApplication(t)
	insert := func() { a.transact(a.newCall(a.accounts[0], "order.created", "order.updated", "order.created"), 0) }
	refilled := make(chan struct{})
	a.stored.armed.Store(new(func() {
		defer close(refilled)
		_, err := a.db.ExecContext(a.ctx, "TRUNCATE waggle_outbox")
		a.expect(err)
		insert()
	}))
	insert()
	a.startCommand()
	a.await("new rows with the old ids", func() { <-refilled })
	a.verifyRows()
}
