package client

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/waggle/waggle/api"
)

const maxErrorBytes = 64 << 10

// Error is an answer that is not a success.
type Error struct {
	// Status is the HTTP status.
	Status int
	// Message says what is wrong and what to do.
	Message string
	// RetryAfter is how long the gateway asked the caller to wait, or 0.
	RetryAfter time.Duration
	// Refused lists the events at fault, if a publish call failed because of some.
	Refused []api.RefusedEvent
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s (HTTP %d)", e.Message, e.Status)
}

// Temporary reports whether the same call may succeed later.
func (e *Error) Temporary() bool {
	switch e.Status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	default:
		return false
	}
}

// Status returns the HTTP status of the *Error in err's chain, or 0 if there is none.
func Status(err error) int {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Status
	}
	return 0
}

// refusal reads an error from the gateway, or from a proxy that stands before it.
func refusal(res *http.Response) *Error {
	var body api.Error
	err := json.UnmarshalRead(io.LimitReader(res.Body, maxErrorBytes), &body)
	switch location := res.Header.Get("Location"); {
	case location != "":
		body.Message = fmt.Sprintf("the answer redirects to %s: correct the gateway's URL", location)
	case err != nil || body.Message == "":
		body.Message = fmt.Sprintf("%s answered %q, and not as waggle does", res.Request.URL.Host, http.StatusText(res.StatusCode))
	}
	return &Error{Status: res.StatusCode, Message: body.Message, RetryAfter: retryAfter(res.Header.Get("Retry-After")), Refused: body.Refused}
}

func retryAfter(value string) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}
