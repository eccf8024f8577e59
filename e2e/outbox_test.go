package e2e_test

import (
	"bytes"
	"database/sql"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// application is a backend with an outbox, and a key for all accounts.
type application struct {
	*caller
	database string
	db       *sql.DB
}

func newApplication(t *testing.T) application {
	t.Helper()
	database := rig.OutboxDatabase(t)
	return application{caller: steady.admin(t).newAccount(api.ScopePublishAny), database: database, db: rig.Connect(t, database)}
}

const insertRow = "INSERT INTO waggle_outbox (account, event, data) VALUES (?, 'order.updated', ?)"

func (a application) exec(statement string, args ...any) {
	a.t.Helper()
	_, err := a.db.ExecContext(a.t.Context(), statement, args...)
	rig.Check(a.t, err)
}

// insertOrders commits rows with the numbers from first to last as their N.
func (a application) insertOrders(account string, first, last int) {
	a.t.Helper()
	var args []any
	for n := first; n <= last; n++ {
		args = append(args, account, fmt.Sprintf(`{"N":%d}`, n))
	}
	a.exec(insertRow+strings.Repeat(", (?, 'order.updated', ?)", last-first), args...)
}

func (a application) awaitRows(condition string, want int) {
	a.t.Helper()
	rig.Eventually(a.t, fmt.Sprintf("%d rows where %s", want, condition), func() bool {
		var count int
		rig.Check(a.t, a.db.QueryRowContext(a.t.Context(), "SELECT COUNT(*) FROM waggle_outbox WHERE "+condition).Scan(&count))
		return count == want
	})
}

// outboxCommand is a running `waggle outbox`.
type outboxCommand struct {
	*rig.Child
	t       testing.TB
	monitor string
}

func (a application) start(flags ...string) outboxCommand {
	a.t.Helper()
	child := rig.Background(a.t, a.node.OutboxCommand(a.Credentials, a.database, append(flags, "--metrics-listen", "127.0.0.1:0")...))
	monitor, err := child.Await(`url=(http://\S+)\n`)
	rig.Check(a.t, err)
	return outboxCommand{Child: child, t: a.t, monitor: monitor}
}

func (o outboxCommand) get(path string) string {
	o.t.Helper()
	response, err := http.Get(o.monitor + path)
	rig.Check(o.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	rig.Check(o.t, err)
	return fmt.Sprintf("%d %s", response.StatusCode, body)
}

// await waits until the status and body at a path match.
func (o outboxCommand) await(path, pattern string) {
	o.t.Helper()
	expression := regexp.MustCompile(pattern)
	rig.Eventually(o.t, path+" to show "+pattern, func() bool { return expression.MatchString(o.get(path)) })
}

func (o outboxCommand) awaitLog(pattern string) {
	o.t.Helper()
	_, err := o.Await(pattern)
	rig.Check(o.t, err)
}

// inOrder checks that a webhook got the numbers from 1 to last, each once.
func inOrder(t *testing.T, h *hook, last int) {
	t.Helper()
	var got, want []string
	for _, request := range h.drained() {
		for _, match := range regexp.MustCompile(`"N":(\d+)`).FindAllSubmatch(request.Body, -1) {
			got = append(got, string(match[1]))
		}
	}
	for n := 1; n <= last; n++ {
		want = append(want, strconv.Itoa(n))
	}
	equal(t, "the numbers received", got, want)
}

func TestOutboxPublishesCommittedRowsAsWritten(t *testing.T) {
	t.Parallel()
	app := newApplication(t)
	shop := steady.shop(t)
	h := shop.hook(bpnext)
	const data = `{"z":23.80,"a":1E2,"big":12345678901234567890123,"a":"Köln 🐝 \u00f6 \ud800 \/ <'\\"}`

	open, err := app.db.BeginTx(t.Context(), nil)
	rig.Check(t, err)
	defer func() { _ = open.Rollback() }()
	_, err = open.ExecContext(t.Context(), insertRow, shop.Username, `{"Late":true}`)
	rig.Check(t, err)
	app.exec("INSERT INTO waggle_outbox (account, event, data, module) VALUES (?, 'Order.Updated', ?, 'erp')", strings.ToUpper(shop.Username)+" ", "\uFEFF"+data+"\r\n")

	// The open transaction has the lowest id, and holds up neither the reading nor the deleting of later rows.
	command := app.start()
	first := string(h.Wait(1)[0].Body)
	if !strings.Contains(first, data) || !strings.Contains(first, `"erp"`) {
		t.Errorf("the receiver got %s", first)
	}
	app.awaitRows("TRUE", 0)
	other := steady.shop(t)
	app.insertOrders(other.Username, 1, 700)
	app.awaitRows("TRUE", 0)
	rig.Check(t, open.Commit())
	holds(t, string(h.Wait(2)[1].Body), `{"Late":true}`)

	command.await("/metrics", `(?s)active 1.*healthy 1.*lag_seconds 0\n.*published_total 702.*waiting_rows 0`)
	holds(t, rig.Output(t, app.node.Command("health", "--url", command.monitor)), "healthy")
	rig.Check(t, command.Signal(syscall.SIGTERM))
	rig.Check(t, command.Wait())
	lacks(t, "the log", command.Log(), "ERROR", app.Password, app.APIKey)
}

// A delete that waits is the worst case: it holds all the locks that it will ever have.
func TestOutboxNeverBlocksAnInsert(t *testing.T) {
	t.Parallel()
	app := newApplication(t)
	shop := steady.shop(t)
	app.exec(insertRow, shop.Username, `{}`)
	for _, id := range []int{10, 20, 30} {
		app.exec("INSERT INTO waggle_outbox (id, account, event, data) VALUES (?, ?, 'order.updated', '{}')", id, shop.Username)
	}
	holder, err := app.db.BeginTx(t.Context(), nil)
	rig.Check(t, err)
	defer func() { _ = holder.Rollback() }()
	_, err = holder.ExecContext(t.Context(), "SELECT id FROM waggle_outbox WHERE id = 30 FOR UPDATE")
	rig.Check(t, err)
	app.start()
	rig.Eventually(t, "the delete to have locked the rows before", func() bool {
		_, err := app.db.ExecContext(t.Context(), "SELECT id FROM waggle_outbox WHERE id = 20 FOR UPDATE NOWAIT")
		return err != nil
	})
	rig.Execute(t, app.database, "SET innodb_lock_wait_timeout = 1",
		fmt.Sprintf("INSERT INTO waggle_outbox (id, account, event, data) VALUES (5, '%s', 'order.updated', '{}'), "+
			"(15, '%[1]s', 'order.updated', '{}'), (25, '%[1]s', 'order.updated', '{}'), (NULL, '%[1]s', 'order.updated', '{}')", shop.Username))
	rig.Check(t, holder.Rollback())
	app.awaitRows("TRUE", 0)
	equal(t, "events", len(list[api.Event](shop, "/events")), 8)
}

func TestOutboxKeepsAndMarksWrongRows(t *testing.T) {
	t.Parallel()
	app := newApplication(t)
	shop := steady.shop(t)
	h := shop.hook()
	shop.post("/events", event("customer.updated", `{}`, `"IdempotencyKey":"used"`)).is(202)
	later := unique("type")
	wrong := []struct{ account, event, data, key, reason string }{
		{shop.Username, later, `{"N":13}`, "a", "400 Event:"},
		{shop.Username, "order.updated", `[]`, "b", "400 Data: it must be a JSON object"},
		{shop.Username, "order.updated", `{"a":`, "c", "400 the data is not JSON"},
		{shop.Username, "order.updated", `{}},{"Event":"order.updated","Data":{}`, "d", "400 the data is not JSON"},
		{shop.Username, "order.updated", " ", "e", "400 the data is empty"},
		{shop.Username, "order.updated", `{"a":` + strings.Repeat("[", 9998) + strings.Repeat("]", 9998) + "}", "f", "400 the data is not JSON"},
		{shop.Username, "order.updated", `{}`, "", "400 the idempotency_key is empty"},
		{shop.Username, "order.updated", `{}`, "line\nbreak", "400 IdempotencyKey:"},
		{" ", "order.updated", `{}`, "g", "400 the account is empty"},
		{shop.Username, "order.updated", `{}`, "used", "409 IdempotencyKey:"},
		{shop.Username, "order.updated", `{"a":"` + strings.Repeat("x", api.MaxDataBytes) + `"}`, "h", "413 Data:"},
		{shop.Username, "order.updated", strings.Repeat(" ", api.MaxPublishBytes) + `{}`, "i", "413 Data:"},
	}
	for i, row := range wrong {
		app.exec("INSERT INTO waggle_outbox (account, event, data, idempotency_key) VALUES (?, ?, ?, ?)", row.account, row.event, row.data, row.key)
		app.insertOrders(shop.Username, i+1, i+1)
	}
	command := app.start()
	app.awaitRows("NOT refused", 0)
	for _, row := range wrong {
		var reason string
		rig.Check(t, app.db.QueryRowContext(t.Context(), "SELECT reason FROM waggle_outbox WHERE idempotency_key = ?", row.key).Scan(&reason))
		holds(t, reason, row.reason)
	}
	command.awaitLog(`rows are refused.*first_id=1 .*` + later)
	command.await("/metrics", `(?s)healthy 1.*lag_seconds 0\n.*refused_rows 12`)

	app.admin().put("/event-types/"+later, `{}`).is(200)
	app.exec("UPDATE waggle_outbox SET refused = FALSE WHERE id = 1")
	app.awaitRows("TRUE", len(wrong)-1)
	inOrder(t, h, 13)
}

func TestOutboxHoldsBackOnlyTheAccountInTrouble(t *testing.T) {
	t.Parallel()
	app := newApplication(t)
	healthy, limited, blocked := steady.shop(t), steady.shop(t), steady.shop(t)
	hooks := []*hook{healthy.hook(), limited.hook(), blocked.hook()}
	unknown := unique("shop")
	app.admin().put("/accounts/"+limited.Username, `{"MaxEventsPerSecond":300}`).is(200)

	// A firewall refuses one account's content, and any call that is large.
	var blocking atomic.Bool
	blocking.Store(true)
	front, forward := rig.NewReceiver(t), app.node.Forward()
	front.Answer(func(w http.ResponseWriter, r *http.Request) {
		body := peek(r)
		switch {
		case len(body) > 40000:
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		case blocking.Load() && bytes.Contains(body, []byte(blocked.Username)):
			w.WriteHeader(http.StatusBadRequest)
		default:
			forward(w, r)
		}
	})
	for _, account := range []string{unknown, limited.Username, blocked.Username, healthy.Username} {
		app.insertOrders(account, 1, 600)
		app.insertOrders(strings.ToUpper(account), 601, 800)
	}
	command := app.start("--url", front.URL)
	app.awaitRows("account_key = '"+healthy.Username+"'", 0)
	command.awaitLog(`held back.*account=` + limited.Username + ` status=429`)
	command.awaitLog(`held back.*account=` + unknown + ` status=400 .*no account`)
	app.awaitRows("TRUE", 1600)
	command.await("/metrics", `(?s)healthy 1.*held_accounts 2\n.*lag_seconds [1-9].*refused_rows 0.*waiting_rows 1600`)

	blocking.Store(false)
	created := read[api.Credentials](app.admin().post("/accounts", encode(api.AccountRequest{Username: unknown, Scopes: api.List{"webhooks", "publish"}})).is(200))
	app.awaitRows("TRUE", 0)
	for _, h := range hooks {
		inOrder(t, h, 800)
	}
	equal(t, "the new account's latest event", string(list[api.Event](app.as(created), "/events")[0].Data), `{"N":800}`)
	command.await("/metrics", `held_accounts 0`)
}

func TestOutboxGoesOnBesideAnAccountThatHangsAndReportsAGatewayThatFails(t *testing.T) {
	t.Parallel()
	app := newApplication(t)
	stuck, healthy := steady.shop(t), steady.shop(t)
	front, forward := rig.NewReceiver(t), app.node.Forward()
	failFor := func(account string, failure http.HandlerFunc) {
		front.Answer(func(w http.ResponseWriter, r *http.Request) {
			if bytes.Contains(peek(r), []byte(account)) {
				failure(w, r)
			} else {
				forward(w, r)
			}
		})
	}
	failFor(healthy.Username, rig.Status(500))
	app.insertOrders(healthy.Username, 1, 1)
	command := app.start("--url", front.URL)
	command.await("/healthz", "^503 .*the gateway stores nothing")

	failFor(stuck.Username, rig.Hang)
	command.await("/healthz", "^200")
	command.await("/metrics", "held_accounts 0")
	app.exec(insertRow+", (?, 'order.updated', ?)", stuck.Username, `{}`, healthy.Username, `{"N":2}`)
	app.awaitRows("TRUE", 1)
	equal(t, "the healthy account's events", storedData(healthy), `{"N":1}{"N":2}`)
}

// peek returns a request's body, and leaves it to be read again.
func peek(r *http.Request) []byte {
	body, _ := io.ReadAll(r.Body) // A Recorder has it in memory.
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body
}

func TestOutboxWaitsForItsKeyAndThenStandsBy(t *testing.T) {
	t.Parallel()
	app := newApplication(t)
	shop := steady.shop(t)
	app.insertOrders(shop.Username, 1, 1)
	const laterKey = "a key that does not exist yet"
	first := app.start("--api-key", laterKey)
	first.await("/healthz", `^503 .*credentials are wrong`)
	first.await("/metrics", `(?s)active 0.*healthy 0.*refused_rows 0.*waiting_rows 1`)

	second := app.start()
	app.awaitRows("TRUE", 0)
	app.admin().post("/accounts/"+app.Username+"/keys", encode(api.KeyRequest{Holder: "erp", APIKey: laterKey, Scopes: api.List{api.ScopePublishAny}})).is(200)
	first.awaitLog("standing by")
	first.await("/healthz", "^200")
	app.insertOrders(shop.Username, 2, 2)
	app.awaitRows("TRUE", 0)
	first.await("/metrics", `(?s)active 0.*published_total 0`)

	second.Kill()
	app.insertOrders(shop.Username, 3, 3)
	app.awaitRows("TRUE", 0)
	equal(t, "events", storedData(shop), `{"N":1}{"N":2}{"N":3}`)
}

// withoutLocks returns a database's URL through a proxy behind which the server refuses GET_LOCK.
func withoutLocks(t *testing.T, database string) string {
	location, err := url.Parse(database)
	rig.Check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Check(t, err)
	t.Cleanup(func() { listener.Close() })
	address := location.Host
	forward := func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial("tcp", address)
		if err != nil {
			return
		}
		defer server.Close()
		go func() { _, _ = io.Copy(client, server) }()
		for buffer := make([]byte, 1<<16); err == nil; {
			var n int
			n, err = client.Read(buffer)
			_, _ = server.Write(bytes.ReplaceAll(buffer[:n], []byte("GET_LOCK"), []byte("NOT_HERE")))
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go forward(client)
		}
	}()
	location.Host = listener.Addr().String()
	return location.String()
}

func TestTwoOutboxesWithoutALockStoreEachRowOnceAndInOrder(t *testing.T) {
	t.Parallel()
	app := newApplication(t)
	shop := steady.shop(t)
	h := shop.hook()
	from := withoutLocks(t, app.database)
	for range 2 {
		app.start("--from", from).awaitLog(`(?s)forbids GET_LOCK.*publishing the outbox`)
	}
	app.insertOrders(shop.Username, 1, 1500)
	for n := 1501; n < 1600; n += 5 {
		app.insertOrders(shop.Username, n, n+4)
	}
	app.awaitRows("TRUE", 0)
	inOrder(t, h, 1600)
}

func TestOutboxSaysWhatIsNotSetUp(t *testing.T) {
	t.Parallel()
	database := rig.MySQL(t)
	admin := steady.admin(t)
	location, err := url.Parse(database)
	rig.Check(t, err)
	password, _ := location.User.Password()
	file := filepath.Join(t.TempDir(), "from")
	rig.Check(t, os.WriteFile(file, []byte(database+"?ssl-mode=PREFERRED\r\n"), 0o600))
	for _, tc := range []struct{ from, variable, want string }{
		{"", "", "--from or WAGGLE_FROM is required"},
		{"postgres://me:" + password + "@host/name", "", "--from: the database must be given as mysql://"},
		{database + "?sslmode=REQUIRED", "", `unknown option "sslmode"`},
		{strings.Replace(database, password, password+"x", 1), "", "Check the user, the password"},
		{database, "WAGGLE_ACCOUNT=shop", "each row names its account"},
		{"", "WAGGLE_FROM_FILE=" + file, "`waggle outbox --schema` prints"},
	} {
		command := admin.node.OutboxCommand(admin.Credentials, tc.from)
		command.Env = append(command.Env, strings.Fields(tc.variable)...)
		result := rig.Run(t, command)
		equal(t, "exit code", result.ExitCode, 1)
		holds(t, result.Stderr, tc.want)
		lacks(t, "the output", result.Stdout+result.Stderr, password)
	}
}
