package handlers

import (
	"errors"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/gateway"
)

// transferError is the Reason of a refusal that is about how a request was transferred,
// which the gateway knows nothing of. It is the status to answer with.
type transferError int

func (e transferError) Error() string { return http.StatusText(int(e)) }

func withStatus(status int, refusal *gateway.Error) error {
	refusal.Reason = transferError(status)
	return refusal
}

// statusOf returns the status for a kind of refusal.
func statusOf(kind gateway.Kind) int {
	return [...]int{
		gateway.Invalid:      http.StatusBadRequest,
		gateway.Unauthorized: http.StatusUnauthorized,
		gateway.Forbidden:    http.StatusForbidden,
		gateway.NotFound:     http.StatusNotFound,
		gateway.Conflict:     http.StatusConflict,
		gateway.Gone:         http.StatusGone,
		gateway.TooLarge:     http.StatusRequestEntityTooLarge,
		gateway.TooMany:      http.StatusTooManyRequests,
		gateway.Internal:     http.StatusInternalServerError,
		gateway.Unavailable:  http.StatusServiceUnavailable,
	}[kind]
}

// prepare gets ready to answer with a refusal: it attaches the cause for the log, sets Retry-After, and returns the HTTP status.
func (c *call) prepare(refusal *gateway.Error) int {
	if refusal.Cause != nil && c.ctx.Err() == nil {
		_ = c.Error(refusal.Cause) // It returns its argument; observe logs it.
	}
	if refusal.RetryAfter > 0 {
		c.Header("Retry-After", strconv.Itoa(wholeSeconds(refusal.RetryAfter)))
	}
	if status, ok := errors.AsType[transferError](refusal.Reason); ok {
		return int(status)
	}
	return statusOf(refusal.Kind)
}

func (c *call) refuse(err error) {
	refusal := gateway.Explain(err)
	if refusal.Kind == gateway.Unauthorized {
		// Some clients, .NET's among them, send Basic Auth only when they are asked.
		c.Header("WWW-Authenticate", `Basic realm="waggle", charset="UTF-8"`)
	}
	body := api.Error{Message: refusal.Message}
	for _, event := range refusal.Events {
		body.Refused = append(body.Refused, api.RefusedEvent{
			Index: event.Index, Status: statusOf(event.Kind), Field: event.Field, Message: event.Message,
			RetryAfterSeconds: wholeSeconds(event.RetryAfter),
		})
	}
	_ = c.answer(c.prepare(refusal), body, nil) // Strings and numbers always encode.
}

func wholeSeconds(wait time.Duration) int { return int(math.Ceil(wait.Seconds())) }
