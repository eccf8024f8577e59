package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/waggle/waggle/api"
)

// request is a call that is ready to be made, any number of times.
type request struct {
	method string
	path   string
	query  url.Values
	body   []byte
	// err is set if the request could not be built. Making the call then returns it.
	err error
}

// route returns a request whose path is the API's prefix followed by the segments, each escaped.
func route(method string, segments ...string) request {
	r := request{method: method, path: api.Prefix}
	for _, segment := range segments {
		r.path += "/" + url.PathEscape(segment)
	}
	// With an empty or dots-only segment, the path would name the whole collection, and a DELETE would remove everything in it.
	if slices.ContainsFunc(segments, func(s string) bool { return strings.Trim(s, "./ ") == "" }) {
		r.err = errors.New("an id or a name is empty")
	}
	return r
}

func (r request) with(body any) request {
	if r.err == nil {
		r.body, r.err = json.Marshal(body, api.Verbatim())
	}
	return r
}

// where adds a query parameter, unless its value is empty.
func (r request) where(name, value string) request {
	if value == "" {
		return r
	}
	if r.query == nil {
		r.query = url.Values{}
	}
	r.query.Set(name, value)
	return r
}

// call makes the request once and decodes its answer.
func call[T any](ctx context.Context, c *Client, r request) (T, error) {
	var answer T
	body, err := c.fetch(ctx, r)
	if err != nil {
		return answer, err
	}
	if err := json.Unmarshal(body, &answer, api.Verbatim()); err != nil {
		return answer, fmt.Errorf("%s does not answer as waggle does: %w", c.cfg.URL, err)
	}
	return answer, nil
}

// do makes a request whose answer has no body.
func (c *Client) do(ctx context.Context, r request) error {
	_, err := c.fetch(ctx, r)
	return err
}

// fetch returns the body of a success. Where no whole answer came, the error is a *url.Error.
func (c *Client) fetch(ctx context.Context, r request) ([]byte, error) {
	if r.err != nil {
		return nil, r.err
	}
	if c.account != nil && strings.TrimSpace(*c.account) == "" {
		return nil, errors.New("the name of the account to act for is empty")
	}
	req, err := http.NewRequestWithContext(ctx, r.method, c.cfg.URL+r.path, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	req.URL.RawQuery = r.query.Encode()
	c.identify(req)
	if r.body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	res, err := c.http.Do(req)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	if res.StatusCode/100 != 2 {
		return nil, refusal(res)
	}
	body, err := io.ReadAll(res.Body)
	if err != nil {
		return nil, &url.Error{Op: "read the answer of", URL: req.URL.String(), Err: err}
	}
	return body, nil
}

func (c *Client) identify(req *http.Request) {
	switch {
	case c.cfg.Token != "":
		req.Header.Set("Authorization", "Bearer "+strings.TrimSpace(c.cfg.Token))
	case c.cfg.Username != "":
		req.SetBasicAuth(c.cfg.Username, c.cfg.Password)
		req.Header.Set(api.HeaderAPIKey, strings.TrimSpace(c.cfg.APIKey))
	}
	if c.account != nil {
		req.Header.Set(api.HeaderAccount, *c.account)
	}
}
