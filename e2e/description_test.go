package e2e_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/gorillamux"

	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/handlers"
)

// description is the API's description, and a router over its paths.
var description = sync.OnceValues(func() (*openapi3.T, routers.Router) {
	doc, err := openapi3.NewLoader().LoadFromData(handlers.Description())
	if err != nil {
		panic(err)
	}
	router, err := gorillamux.NewRouter(doc)
	if err != nil {
		panic(err)
	}
	return doc, router
})

// checkAnswer holds an answer against the description. Where that knows no such
// call, the answer must be a refusal, but for the pages that are not the API.
func checkAnswer(request *http.Request, a answer) error {
	doc, router := description()
	path := strings.TrimSuffix(strings.ToLower(request.URL.EscapedPath()), "/")
	if path == "/openapi.json" || strings.HasPrefix(path, "/docs") || strings.HasPrefix(path, "/console") {
		return nil
	}
	response := doc.Components.Responses["Refused"]
	if route, _, err := router.FindRoute(&http.Request{Method: request.Method, URL: &url.URL{Path: path}}); err == nil {
		if a.status != http.StatusInternalServerError {
			response = route.Operation.Responses.Status(a.status)
		}
	} else if a.status/100 != 4 {
		return err
	}
	if response == nil {
		return errors.New("it has no such status")
	}
	for name, header := range response.Value.Headers {
		if header.Value.Required && a.header.Get(name) == "" {
			return fmt.Errorf("the header %s is missing", name)
		}
	}
	if response.Value.Extensions["x-may-be-empty"] != nil && a.body == "" {
		return nil
	}
	return checkBody(response.Value.Content, a.header, a.body)
}

func checkBody(content openapi3.Content, header http.Header, body string) error {
	kind := header.Get("Content-Type")
	switch media := content.Get(kind); {
	case len(content) == 0 && body == "":
		return nil
	case media == nil:
		return fmt.Errorf("it has no body of the type %q", kind)
	case strings.HasPrefix(kind, "text/"):
		return media.Schema.Value.VisitJSON(body)
	default:
		value, err := openapi3filter.JSONBodyDecoder(strings.NewReader(body), header, nil, nil)
		if err != nil {
			return err
		}
		return media.Schema.Value.VisitJSON(value, openapi3.DisableSchemaErrorDetails())
	}
}

// checkDelivery holds a request that a receiver got against the description of its format.
func checkDelivery(t testing.TB, format string, request rig.Request) {
	t.Helper()
	doc, _ := description()
	operation := doc.Webhooks[format].GetOperation(request.Method)
	input := &openapi3filter.RequestValidationInput{Request: &http.Request{Header: request.Header, URL: request.URL}}
	for _, parameter := range operation.Parameters {
		rig.Check(t, openapi3filter.ValidateParameter(t.Context(), input, parameter.Value))
	}
	if operation.RequestBody != nil {
		rig.Check(t, checkBody(operation.RequestBody.Value.Content, request.Header, string(request.Body)))
	}
}

func TestTheCheckOfAnswersCanFail(t *testing.T) {
	t.Parallel()
	for name, a := range map[string]answer{
		"a missing member":    {call: "POST /api/v1/events", status: 202, body: `{"Ids":[]}`},
		"null for a list":     {call: "GET /api/v1/webhooks", status: 200, body: `null`},
		"a wrong item":        {call: "GET /api/v1/accounts", status: 200, body: `{"Items":[{"Username":"a","MaxEventsPerSecond":0,"CreatedAt":"today"}],"Next":null}`},
		"an unknown status":   {call: "GET /api/v1/webhooks", status: 302, body: `{"Message":"broken"}`},
		"a body too many":     {call: "DELETE /api/v1/webhooks/1", status: 200, body: `{}`},
		"no Retry-After":      {call: "POST /api/v1/events", status: 503, body: `{"Message":"down"}`},
		"an undescribed call": {call: "GET /api/v1/orders", status: 200, body: `{"Message":"fine"}`},
	} {
		method, path, _ := strings.Cut(a.call, " ")
		a.header = http.Header{"Content-Type": {"application/json"}}
		if checkAnswer(&http.Request{Method: method, URL: &url.URL{Path: path}}, a) == nil {
			t.Errorf("%s passes", name)
		}
	}
}

func TestDescriptionIsServedWithoutCredentials(t *testing.T) {
	t.Parallel()
	anyone := stranger(t, steady.get(t))
	equal(t, "/openapi.json", anyone.call("GET", "/openapi.json", "").is(200).body, string(handlers.Description()))
	anyone.call("GET", "/docs/", "").is(200, "swagger-ui-bundle.js")
	equal(t, "where /docs leads", anyone.call("GET", "/docs", "").is(301).header.Get("Location"), "/docs/")
	anyone.call("GET", "/docs/swagger-ui-bundle.js", "").is(200, "SwaggerUIBundle")
}
