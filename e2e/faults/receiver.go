//go:build linux

package faults

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/wire"
)

// receiver is the far end of one webhook, or of an account's direct sends.
type receiver struct {
	run           *run
	name, account string
	// webhook is empty for direct sends.
	webhook api.Webhook
	server  *httptest.Server
	dice    *dice

	mood atomic.Pointer[mood]
	// suffered counts the requests and TLS handshakes that met the current mood.
	suffered atomic.Int64
	// forged tells by remote address which connections were shown the bad certificate.
	forged sync.Map
}

func (r *run) newReceiver(account string, secure bool) *receiver {
	rc := &receiver{run: r, name: fmt.Sprintf("receiver-%d", len(r.receivers)), account: account, dice: r.dice.fork()}
	rc.become(healthy())
	rc.server = httptest.NewUnstartedServer(rc)
	rc.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	r.receivers = append(r.receivers, rc)
	if secure {
		rc.server.TLS = &tls.Config{GetConfigForClient: rc.chooseCertificate}
		rc.server.StartTLS()
	} else {
		rc.server.Start()
	}
	return rc
}

// subscribe registers a new receiver. Its one filter defaults to *.
func (r *run) subscribe(account string, request api.WebhookRequest) *receiver {
	r.t.Helper()
	rc := r.newReceiver(account, r.secure)
	rc.register(r.up()[0].as(account), request)
	return rc
}

func (rc *receiver) become(m mood) {
	rc.mood.Store(&m)
	rc.suffered.Store(0)
}

func (rc *receiver) arrivals() []arrival { return rc.run.ledger.arrivals(rc.name) }

func (rc *receiver) chooseCertificate(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	forged, certificate := rc.mood.Load().forged, rc.run.trusted
	if forged {
		certificate = rc.run.untrusted
		rc.suffered.Add(1)
	}
	rc.forged.Store(hello.Conn.RemoteAddr().String(), forged)
	// A resumed session would show no certificate at all.
	return &tls.Config{Certificates: []tls.Certificate{certificate}, SessionTicketsDisabled: forged}, nil
}

func (rc *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if request.Method == http.MethodGet {
		rig.Echo(w, request)
		return
	}
	if forged, _ := rc.forged.Load(request.RemoteAddr); forged == true {
		rc.run.t.Errorf("%s was sent a request despite its bad certificate", rc.name)
	}
	body, err := io.ReadAll(request.Body)
	if err != nil {
		panic(http.ErrAbortHandler) // The sender died halfway.
	}
	a, err := rc.read(request.Header, body)
	if err != nil {
		rc.run.t.Errorf("%s cannot read %.500s: %v", rc.name, body, err)
	}
	m := rc.mood.Load()
	var answer http.HandlerFunc
	a.processed, answer = m.react(rc.dice)
	if m.rejectsBatches && len(a.events) > 1 {
		a.processed = false
		answer = rig.Status(http.StatusUnprocessableEntity)
	}
	a.refusal = new(atomic.Int64)
	rc.run.ledger.arrive(rc.name, a)
	if !m.forged {
		rc.suffered.Add(1)
	}
	rc.run.arrived.spring()
	answer(refusalNoter{w, a.refusal}, request)
}

// refusalNoter notes an error's status before the sender can hear of it.
type refusalNoter struct {
	http.ResponseWriter
	refusal *atomic.Int64
}

func (w refusalNoter) WriteHeader(status int) {
	if status >= http.StatusBadRequest {
		w.refusal.Store(int64(status))
	}
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets http.ResponseController hijack and flush.
func (w refusalNoter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (rc *receiver) read(header http.Header, body []byte) (arrival, error) {
	if _, err := wire.Verify(header, body, secret, time.Now()); err != nil {
		return arrival{}, err
	}
	received, err := wire.Parse(header, body)
	if err != nil {
		return arrival{}, err
	}
	a := arrival{id: received.ID}
	for _, e := range received.Events {
		var data struct{ Key string }
		if err := json.Unmarshal(e.Data, &data); err != nil {
			return a, err
		}
		a.events = append(a.events, event{key: data.Key, name: e.Name, data: string(e.Data)})
	}
	if key := header.Get("Idempotency-Key"); key != a.id {
		return a, fmt.Errorf("its Idempotency-Key is %q", key)
	}
	return a, nil
}

func (rc *receiver) register(as *client.Client, request api.WebhookRequest) {
	t := rc.run.t
	t.Helper()
	request.URI, request.Secret = rc.server.URL, secret
	asked := time.Now()
	webhook, err := as.CreateWebhook(t.Context(), request)
	rig.Check(t, err)
	rc.webhook = webhook
	rc.run.ledger.subscription(rc.name, func(s *subscription) {
		*s = subscription{account: rc.account, filter: webhook.Filters[0], ordered: webhook.Ordered, asked: asked, registered: time.Now()}
	})
}
