package console_test

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// visitor uses the console over plain HTTP. It keeps cookies and follows redirects.
type visitor struct {
	t      *testing.T
	base   string
	client *http.Client
	header http.Header
}

// page is where a request ended. Its body has no entities.
type page struct {
	t          *testing.T
	status     int
	path, body string
	header     http.Header
}

func (s shop) stranger() visitor {
	jar, err := cookiejar.New(nil)
	rig.Check(s.t, err)
	return visitor{t: s.t, base: s.node.URL + "/console", client: &http.Client{Jar: jar}, header: http.Header{}}
}

// visitor is signed in to the shop's account with some of its scopes, or all.
func (s shop) visitor(scopes ...string) visitor {
	s.t.Helper()
	return s.stranger().keeping("waggle_session", s.token(api.TokenRequest{Scopes: scopes}).Token)
}

func (v visitor) url() *url.URL {
	u, err := url.Parse(v.base + "/")
	rig.Check(v.t, err)
	return u
}

func (v visitor) keeping(name, value string) visitor {
	v.client.Jar.SetCookies(v.url(), []*http.Cookie{{Name: name, Value: value, Path: "/console"}})
	return v
}

func (v visitor) with(name, value string) visitor {
	v.header = v.header.Clone()
	v.header.Set(name, value)
	return v
}

// staying does not follow redirects.
func (v visitor) staying() visitor {
	v.client = &http.Client{Jar: v.client.Jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return v
}

// do takes a form as pairs of a name and a value.
func (v visitor) do(method, path string, fields ...string) page {
	v.t.Helper()
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Add(fields[i], fields[i+1])
	}
	request, err := http.NewRequestWithContext(v.t.Context(), method, v.base+strings.TrimPrefix(path, v.base), strings.NewReader(form.Encode()))
	rig.Check(v.t, err)
	request.Header = v.header.Clone()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := v.client.Do(request)
	rig.Check(v.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	rig.Check(v.t, err)
	return page{v.t, response.StatusCode, strings.TrimPrefix(response.Request.URL.Path, "/console"), html.UnescapeString(string(body)), response.Header}
}

func (v visitor) get(path string) page {
	v.t.Helper()
	return v.do(http.MethodGet, path)
}

func (v visitor) post(path string, fields ...string) page {
	v.t.Helper()
	return v.do(http.MethodPost, path, fields...)
}

// confirm presses the button of a preview.
func (v visitor) confirm(preview page) page {
	v.t.Helper()
	holds(v.t, preview.body, `id="start"`)
	var fields []string
	for _, hidden := range regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`).FindAllStringSubmatch(preview.body, -1) {
		fields = append(fields, hidden[1:]...)
	}
	return v.post(preview.find(`id="preview" method="post" action="/console([^"]*)"`), fields...)
}

func (v visitor) signIn(as api.Credentials, more ...string) page {
	v.t.Helper()
	return v.post("/sign-in", append(more, "Username", as.Username, "Password", as.Password, "ApiKey", as.APIKey)...)
}

func (p page) is(status int, texts ...string) page {
	p.t.Helper()
	if p.status != status {
		p.t.Fatalf("%s answered %d, want %d:\n%s", p.path, p.status, status, p.body)
	}
	holds(p.t, p.body, texts...)
	return p
}

// find returns what the group of a regular expression matches.
func (p page) find(pattern string) string {
	p.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(p.body)
	if match == nil {
		p.t.Fatalf("%s has nothing like %s:\n%s", p.path, pattern, p.body)
	}
	return match[1]
}
