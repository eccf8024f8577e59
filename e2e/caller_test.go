package e2e_test

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// caller makes raw HTTP calls to a node, as someone, for a test.
type caller struct {
	api.Credentials
	t      testing.TB
	node   *rig.Process
	header http.Header
}

// stranger has no credentials.
func stranger(t testing.TB, node *rig.Process) *caller {
	return &caller{t: t, node: node, header: http.Header{"Content-Type": {"application/json"}}}
}

func adminOf(t testing.TB, node *rig.Process) *caller { return stranger(t, node).as(node.Admin) }

// own starts a node for this test alone, and returns it and its admin.
func own(t testing.TB, flags ...string) (*rig.Node, *caller) {
	t.Helper()
	node := rig.Start(t, flags...)
	return node, adminOf(t, node.Process)
}

// in returns the same caller for a subtest.
func (c *caller) in(t testing.TB) *caller {
	other := *c
	other.t = t
	return &other
}

// with returns a caller that sends this header, or does not if the value is empty.
func (c *caller) with(name, value string) *caller {
	other := *c
	other.header = c.header.Clone()
	other.header.Del(name)
	if value != "" {
		other.header.Set(name, value)
	}
	return &other
}

func (c *caller) as(who api.Credentials) *caller {
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte(who.Username+":"+who.Password))
	other := c.with("Authorization", basic).with(api.HeaderAPIKey, who.APIKey)
	other.Credentials = who
	return other
}

func (c *caller) bearing(token string) *caller {
	return c.with("Authorization", "Bearer "+token).with(api.HeaderAPIKey, "")
}

func (c *caller) admin() *caller { return adminOf(c.t, c.node) }

// newAccount is a call for an admin.
func (c *caller) newAccount(scopes ...string) *caller {
	c.t.Helper()
	request := api.AccountRequest{Username: unique("shop"), Scopes: scopes}
	return c.as(read[api.Credentials](c.post("/accounts", encode(request)).is(200)))
}

// newKey returns a caller with one more key of the same account, and that key's path.
func (c *caller) newKey(holder string, scopes ...string) (*caller, string) {
	c.t.Helper()
	keys := "/accounts/" + c.Username + "/keys"
	key := read[api.Key](c.admin().post(keys, encode(api.KeyRequest{Holder: holder, Scopes: scopes})).is(200))
	return c.as(api.Credentials{Username: c.Username, Password: c.Password, APIKey: key.APIKey}), keys + "/" + key.ID
}

// These five take a path under the API's prefix.

func (c *caller) get(path string) answer {
	c.t.Helper()
	return c.call(http.MethodGet, api.Prefix+path, "")
}

func (c *caller) post(path, body string) answer {
	c.t.Helper()
	return c.call(http.MethodPost, api.Prefix+path, body)
}

func (c *caller) put(path, body string) answer {
	c.t.Helper()
	return c.call(http.MethodPut, api.Prefix+path, body)
}

func (c *caller) patch(path, body string) answer {
	c.t.Helper()
	return c.call(http.MethodPatch, api.Prefix+path, body)
}

func (c *caller) delete(path string) answer {
	c.t.Helper()
	return c.call(http.MethodDelete, api.Prefix+path, "")
}

func (c *caller) call(method, path, body string) answer {
	c.t.Helper()
	a, err := c.try(method, path, strings.NewReader(body))
	rig.Check(c.t, err)
	return a
}

// try does not end the test, so any goroutine may call it.
func (c *caller) try(method, path string, body io.Reader) (answer, error) {
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.node.URL+path, body)
	if err != nil {
		return answer{}, err
	}
	request.Header = c.header.Clone()
	client := *cmp.Or(c.node.Config.HTTP, http.DefaultClient)
	client.Timeout = rig.Patience
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := client.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return answer{}, err
	}
	a := answer{t: c.t, call: method + " " + path, status: response.StatusCode, header: response.Header, body: string(text)}
	if err := checkAnswer(request, a); err != nil {
		return a, fmt.Errorf("%s, which the description does not allow: %w", a, err)
	}
	return a, nil
}

// answer is what a node said to a call.
type answer struct {
	t      testing.TB
	call   string
	status int
	header http.Header
	body   string
}

func (a answer) String() string {
	return fmt.Sprintf("%.200s answered %d %.1500s", a.call, a.status, a.body)
}

// is ends the test unless the answer has this status. Its Message, or a success's body, must hold the words.
func (a answer) is(status int, words ...string) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Fatalf("%s, want %d", a, status)
	}
	if status >= 400 {
		holds(a.t, read[api.Error](a).Message, words...)
	} else {
		holds(a.t, a.body, words...)
	}
	return a
}

func read[T any](a answer) T {
	a.t.Helper()
	return decode[T](a.t, []byte(a.body))
}

// fetch reads what a GET must answer with 200.
func fetch[T any](c *caller, path string) T {
	c.t.Helper()
	return read[T](c.get(path).is(200))
}

// list returns the first page of a list.
func list[T any](c *caller, path string) []T {
	c.t.Helper()
	return fetch[api.Page[T]](c, path).Items
}

func decode[T any](t testing.TB, text []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(text, &value, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		t.Fatalf("%v in %.500s", err, text)
	}
	return value
}

func encode[T any](value T) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// object joins members, of which some may be empty, into a JSON object.
func object(members ...string) string {
	return "{" + strings.Join(slices.DeleteFunc(slices.Clone(members), func(m string) bool { return m == "" }), ",") + "}"
}

func member(name, value string) string { return encode(name) + ":" + encode(value) }

func unique(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:12]) }

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %.2000s\nwant %.2000s", what, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

// holds checks that a text has all the words, in any letter case.
func holds(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(strings.ToLower(text), strings.ToLower(word)) {
			t.Errorf("%q is missing from %.2000s", word, text)
		}
	}
}

func lacks(t testing.TB, what, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if at := strings.Index(text, word); at >= 0 {
			t.Errorf("%s has %q: %.300q", what, word, text[max(0, at-100):])
		}
	}
}
