package openapi_test

import (
	"compress/gzip"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/handlers/internal/openapi"
)

func load(t *testing.T) *openapi3.T {
	t.Helper()
	doc, err := openapi3.NewLoader().LoadFromData(openapi.Spec())
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func TestDescriptionIsValid(t *testing.T) {
	t.Parallel()
	doc := load(t)
	if err := doc.Validate(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got := slices.Sorted(maps.Keys(doc.Webhooks)); !slices.Equal(got, []string{"billbee", "bpnext", "standard"}) {
		t.Errorf("the outgoing formats are %v", got)
	}
}

// A schema lets unknown members pass, so checking answers cannot find one that is not described.
func TestSchemasHaveTheMembersOfTheirTypes(t *testing.T) {
	t.Parallel()
	schemas := load(t).Components.Schemas
	for _, value := range []any{
		new(api.Account), new(api.AccountRequest), new(api.Alert), new(api.Attempt), new(api.ChannelResult), new(api.Count),
		new(api.Credentials), new(api.Delivery), new(api.DeliveryDetail), new(api.DeliveryFilter), new(api.EraseRequest), new(api.Error), new(api.Event),
		new(api.EventDetail), new(api.EventType), new(api.EventTypeRequest), new(api.Filter), new(api.Health), new(api.Key), new(api.KeyRequest),
		new(api.NewEvent), new(api.NewSecret), new(api.Published), new(api.ReplayRequest), new(api.Secret), new(api.SecretRequest),
		new(api.SendRequest), new(api.Sent), new(api.SkipRequest), new(api.Skipped), new(api.Source), new(api.SourceRequest),
		new(api.TestRequest), new(api.TestResult), new(api.Token), new(api.TokenRequest), new(api.Wait), new(api.Webhook),
		new(api.WebhookPatch), new(api.WebhookRequest), new(api.WebhookStatus),
		new(api.Holder), new(api.HolderRequest), new(api.Preview), new(api.PreviewRequest),
		new(api.AccountSettings), new(api.ProvisionedAccount), new(api.AccountWebhook), new(api.AccountDelivery), new(api.AllDeliveriesFilter),
		new(api.Found), new(api.Overview), new(api.FailingReceiver), new(api.Backlog), new(api.BusyAccount), new(api.Node), new(api.RefusingSource),
	} {
		kind := reflect.TypeOf(value).Elem()
		schema := schemas[kind.Name()]
		if schema == nil {
			t.Errorf("%s has no schema", kind)
			continue
		}
		described, actual := properties(schema.Value), members(kind)
		slices.Sort(described)
		slices.Sort(actual)
		if !slices.Equal(described, actual) {
			t.Errorf("%s has %v, and its schema %v", kind, actual, described)
		}
	}
}

func properties(schema *openapi3.Schema) []string {
	names := slices.Collect(maps.Keys(schema.Properties))
	for _, part := range schema.AllOf {
		names = append(names, properties(part.Value)...)
	}
	return names
}

func members(kind reflect.Type) (names []string) {
	for field := range kind.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case field.Anonymous:
			names = append(names, members(field.Type)...)
		case name != "":
			names = append(names, name)
		default:
			names = append(names, field.Name)
		}
	}
	return names
}

func get(t *testing.T, path string) (answer *httptest.ResponseRecorder, text string) {
	t.Helper()
	answer = httptest.NewRecorder()
	openapi.Handler("").ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
	if answer.Header().Get("Content-Encoding") != "gzip" {
		return answer, answer.Body.String()
	}
	unpacked, err := gzip.NewReader(answer.Body)
	if err != nil {
		t.Fatal(err)
	}
	content, err := io.ReadAll(unpacked)
	if err != nil {
		t.Fatal(err)
	}
	return answer, string(content)
}

func TestHandler(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		path        string
		status      int
		kind, holds string
	}{
		{"/openapi.json", 200, "application/json", `"openapi": "3.1.0"`},
		{"/OpenAPI.json/", 200, "application/json", `"openapi": "3.1.0"`},
		{"/docs", 200, "text/html", "<title>waggle API</title>"},
		{"/docs/", 200, "text/html", "<title>waggle API</title>"},
		{"/docs/start.js", 200, "javascript", "validatorUrl: null"},
		{"/docs/swagger-ui-bundle.js", 200, "javascript", "SwaggerUIBundle"},
		{"/docs/swagger-ui.css", 200, "text/css", ".swagger-ui"},
		{"/docs/LICENSE", 200, "text/plain", "Apache License"},
		{"/docs/missing.js", 404, "text/plain", "not found"},
		{"/docs/../openapi.yaml", 404, "text/plain", "not found"},
	} {
		answer, text := get(t, tc.path)
		kind := answer.Header().Get("Content-Type")
		if answer.Code != tc.status || !strings.Contains(kind, tc.kind) || !strings.Contains(text, tc.holds) {
			t.Errorf("%s: %d, %s, %.80q", tc.path, answer.Code, kind, text)
		}
	}
}

func TestPageNeedsNothingFromOutside(t *testing.T) {
	t.Parallel()
	answer, page := get(t, "/docs/")
	if policy := answer.Header().Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'self'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is %q", policy)
	}
	links := regexp.MustCompile(`(?:src|href)="\.\.(/[^"]+)"`).FindAllStringSubmatch(page, -1)
	if len(links) != 4 || strings.Contains(page, "//") {
		t.Fatalf("the page links to %v:\n%s", links, page)
	}
	for _, link := range links {
		if answer, _ := get(t, link[1]); answer.Code != http.StatusOK {
			t.Errorf("%s: %d", link[1], answer.Code)
		}
	}
}
