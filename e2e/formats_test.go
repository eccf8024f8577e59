package e2e_test

import (
	"bufio"
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// The verifiers follow the vendors' formulas and share no code with package wire.

func hmacOf(secret, text string) []byte {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

func signBillbee(secret, body string) string { return fmt.Sprintf("sha256=%X", hmacOf(secret, body)) }

func verifyBillbee(t testing.TB, request rig.Request, secret string) {
	t.Helper()
	equal(t, "ms-signature", request.Header.Get("ms-signature"), signBillbee(secret, string(request.Body)))
}

// verifyBpNexT returns the signature's t.
func verifyBpNexT(t testing.TB, request rig.Request, secret string) int64 {
	t.Helper()
	signature := request.Header.Get("X-BpNexT-NET-Signature")
	var at int64
	if _, err := fmt.Sscanf(signature, "t=%d,", &at); err != nil || request.At.Sub(time.Unix(at, 0)).Abs() > 5*time.Minute {
		t.Fatalf("the signature %q has no current time", signature)
	}
	equal(t, "the signature", signature, fmt.Sprintf("t=%d,v1=%x", at, hmacOf(secret, fmt.Sprintf("%d.%s", at, request.Body))))
	return at
}

func verifyStandard(request rig.Request, secret string) error {
	verifier, err := webhooks.NewWebhook(secret)
	if err != nil {
		return err
	}
	return verifier.Verify(request.Body, request.Header)
}

// The values are those of the samples in Billbee's manual.
func TestBillbeesOwnSample(t *testing.T) {
	t.Parallel()
	shop, receiver := steady.shop(t), rig.NewReceiver(t)
	const secret = "my_webhook_secret_12345678901234567890"
	shop.register(receiver.URL+"/api/webhooks/incoming/custom", member("Secret", secret), `"Filters": ["order.updated"]`,
		`"Headers": { "X-Custom-Header": "MyValue" }`, `"Properties": { "SystemId": "Shop_01" }`).is(200, secret)
	shop.emit("order.updated", `{ "BillBeeOrderId": 968619, "OrderNumber": "10001", "TotalCost": 23.80, "Currency": "EUR" }`)

	got := receiver.Wait(1)[0]
	if !regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`).MatchString(idOf(got)) {
		t.Errorf("the id is %q", idOf(got))
	}
	equal(t, "the request", got.Method+" "+got.URL.String(), "POST /api/webhooks/incoming/custom")
	equal(t, "the body", string(got.Body), `{"Id":"`+idOf(got)+`","Attempt":1,"Properties":{"SystemId":"Shop_01"},"Notifications":[`+
		`{"Action":"order.updated","BillBeeOrderId":968619,"OrderNumber":"10001","TotalCost":23.80,"Currency":"EUR"}]}`)
	equal(t, "X-Custom-Header", got.Header.Get("X-Custom-Header"), "MyValue")
	verifyBillbee(t, got, secret)
	checkDelivery(t, "billbee", got)
}

// Go's server would hide the letter case of names, and whether the body was chunked.
func TestHeadersOnTheWire(t *testing.T) {
	t.Parallel()
	listener, heads := listen(t), make(chan string, 3)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			var raw bytes.Buffer
			if request, err := http.ReadRequest(bufio.NewReader(io.TeeReader(conn, &raw))); err == nil {
				size, _ := io.Copy(io.Discard, request.Body)
				challenge := request.URL.Query().Get("echo")
				fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s", len(challenge), challenge)
				if head, _, _ := strings.Cut(raw.String(), "\r\n\r\n"); size > 0 {
					heads <- head + "\r\n"
				}
			}
			conn.Close()
		}
	}()
	shop := steady.shop(t)
	for format, names := range map[string]string{
		"billbee":  "ms-signature",
		"bpnext":   "X-BpNexT-NET-Webhook-Id X-BpNexT-NET-Module X-BpNexT-NET-Event X-BpNexT-NET-Signature",
		"standard": "webhook-id webhook-timestamp webhook-signature",
	} {
		shop.delete("/webhooks").is(200)
		shop.register("http://"+listener.Addr().String(), member("Format", format), `"Headers":{"x-sHOP":"berlin"}`).is(200)
		shop.post("/events", orders(strings.Repeat("x", 200_000), 1)).is(202)
		rig.Eventually(t, "a delivery", func() bool { return len(heads) > 0 })
		head := <-heads
		for name := range strings.FieldsSeq(names + " x-sHOP Content-Length Idempotency-Key") {
			equal(t, "lines of "+name+" in "+head, strings.Count(head, "\r\n"+name+": "), 1)
		}
		holds(t, head, "\r\nContent-Type: application/json\r\n")
		lacks(t, "the head", strings.ToLower(head), "chunked")
	}
}

func TestMemberNamedAction(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	h := shop.hook()
	for i, tc := range []struct{ data, notification string }{
		{`{}`, `{"Action":"order.created"}`},
		{`{"Action":"order.created","a":1}`, `{"Action":"order.created","a":1}`},
		{`{"a":1,"action":"order.created"}`, `{"Action":"order.created","a":1}`},
		{`{"a":1,"ACTION":"ship","b":2}`, `{"Action":"order.created","a":1,"DataAction":"ship","b":2}`},
		{`{"a":{"Action":"nested"}}`, `{"Action":"order.created","a":{"Action":"nested"}}`},
	} {
		shop.emit("order.created", tc.data)
		got := h.Wait(i + 1)[i]
		equal(t, "the body", string(got.Body), `{"Id":"`+idOf(got)+`","Attempt":1,"Properties":{},"Notifications":[`+tc.notification+`]}`)
	}
}

func TestBpNexTSignsEachAttemptAfresh(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	h := shop.hook(bpnext)
	h.Answer(rig.Status(500), rig.Status(200))
	const data = `{"artNr":"1000","vkPreis":1.290,"Action":"stays"}`
	id := read[api.Published](shop.post("/events", event("article.updated", data, `"Module":"firma.artikel"`)).is(202)).IDs[0]
	published := fetch[api.EventDetail](shop, "/events/"+id).CreatedAt.Format("2006-01-02T15:04:05.000Z")

	first := h.Wait(1)[0]
	signedAt := verifyBpNexT(t, first, h.Secret)
	shop.awaitDelivery(idOf(first), api.Pending, 1)
	rig.Eventually(t, "the next second", func() bool { return time.Now().Unix() > signedAt })
	shop.count("/deliveries/"+idOf(first)+"/retry", "")
	if again := verifyBpNexT(t, h.Wait(2)[1], h.Secret); again <= signedAt {
		t.Errorf("the retry was signed at %d, and the first attempt at %d", again, signedAt)
	}
	for _, got := range h.Requests() {
		checkDelivery(t, "bpnext", got)
		equal(t, "the body", string(got.Body),
			`{"id":"`+idOf(first)+`","module":"firma.artikel","event":"article.updated","timestamp":"`+published+`","data":`+data+`}`)
		equal(t, "the headers",
			[]string{idOf(got), got.Header.Get("X-BpNexT-NET-Webhook-Id"), got.Header.Get("X-BpNexT-NET-Module"), got.Header.Get("X-BpNexT-NET-Event")},
			[]string{idOf(first), idOf(first), "firma.artikel", "article.updated"})
	}
}

func TestStandardPassesTheOfficialLibrary(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	h := shop.hook(standard)
	secrets := []string{h.Secret}
	for i := range 3 {
		shop.emit("order.created", `{"N":`+strconv.Itoa(i)+`,"City":"Köln & <Bonn>"}`)
		got := h.Wait(i + 1)[i]
		checkDelivery(t, "standard", got)
		equal(t, "webhook-id", got.Header.Get("webhook-id"), idOf(got))
		holds(t, string(got.Body), `{"type":"order.created","timestamp":"`, `","data":{"N":`+strconv.Itoa(i)+`,"City":"Köln & <Bonn>"}}`)
		for age := range secrets {
			err := verifyStandard(got, secrets[i-age])
			equal(t, fmt.Sprintf("delivery %d passes with the secret of age %d (%v)", i, age, err), err == nil, age <= 1)
		}
		got.Body = append(got.Body, ' ')
		if verifyStandard(got, secrets[i]) == nil {
			t.Error("a changed body passes")
		}
		secrets = append(secrets, read[api.NewSecret](shop.post(h.path+"/secret", "").is(200)).Secret)
	}
}
