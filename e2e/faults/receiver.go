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
	"github.com/waggle/waggle/e2e/faults/checker"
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

func (rc *receiver) arrivals() []checker.Arrival { return rc.run.ledger.arrivals(rc.name) }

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
	a.Processed, answer = m.react(rc.dice)
	if m.rejectsBatches && len(a.Events) > 1 {
		a.Processed = false
		answer = rig.Status(http.StatusUnprocessableEntity)
	}
	refuse := rc.run.ledger.arrive(rc.name, a)
	if !m.forged {
		rc.suffered.Add(1)
	}
	rc.run.arrived.spring()
	answer(refusalNoter{w, refuse}, request)
}

// refusalNoter notes an error's status before the sender can hear of it.
type refusalNoter struct {
	http.ResponseWriter
	refuse func(status int)
}

func (w refusalNoter) WriteHeader(status int) {
	if status >= http.StatusBadRequest {
		w.refuse(status)
	}
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets http.ResponseController hijack and flush.
func (w refusalNoter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (rc *receiver) read(header http.Header, body []byte) (checker.Arrival, error) {
	if _, err := wire.Verify(header, body, secret, time.Now()); err != nil {
		return checker.Arrival{}, err
	}
	received, err := wire.Parse(header, body)
	if err != nil {
		return checker.Arrival{}, err
	}
	a := checker.Arrival{ID: received.ID}
	for _, e := range received.Events {
		var data struct{ Key string }
		if err := json.Unmarshal(e.Data, &data); err != nil {
			return a, err
		}
		a.Events = append(a.Events, checker.Event{Key: data.Key, Name: e.Name, Data: string(e.Data)})
	}
	if key := header.Get("Idempotency-Key"); key != a.ID {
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
	rc.run.ledger.subscription(rc.name, func(s *checker.Subscription) {
		*s = checker.Subscription{Account: rc.account, Filter: webhook.Filters[0], Ordered: webhook.Ordered, Asked: asked, Registered: time.Now()}
	})
}
