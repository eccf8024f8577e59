package gateway

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/models"
)

// Kind is the sort of an Error.
type Kind int

// The kinds of error.
const (
	Invalid Kind = iota
	Unauthorized
	Forbidden
	NotFound
	Conflict
	TooLarge
	TooMany
	Unavailable
)

// Error is a refusal that can be shown to the caller.
type Error struct {
	Kind Kind
	// Message says what is wrong, in which field, and what to do.
	Message    string
	RetryAfter time.Duration
	// Field and Reason are the two parts of a Message about one field, where they are known.
	Field  string
	Reason error
	// Cause is for the log alone.
	Cause error
}

func (e *Error) Error() string { return e.Message }

// Refuse returns an Error.
func Refuse(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error { return Refuse(Invalid, format, args...) }

// in names the field that an error is about. One without a kind is Invalid.
func in(field string, err error) error {
	if err == nil {
		return nil
	}
	kind := Invalid
	if known, ok := errors.AsType[*Error](err); ok {
		kind = known.Kind
	}
	refusal := Refuse(kind, "%s: %s", field, err)
	refusal.Field, refusal.Reason = field, err
	return refusal
}

// notFound says what was not found, if that is what err is.
func notFound(err error, what, name string) error {
	if errors.Is(err, models.ErrNotFound) {
		return Refuse(NotFound, "there is no %s %.80q", what, name)
	}
	return err
}

// Require refuses a caller who lacks one of the scopes.
func Require(p auth.Principal, needed auth.Scopes) error {
	if p.Scopes.Allow(needed) {
		return nil
	}
	return Refuse(Forbidden, "this call needs a key or token with the scope %s", strings.Join(needed.Names(), " and the scope "))
}

// Explain returns any error of the Gateway's as the caller is told it. What has no other explanation is the database's.
func Explain(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if locked, ok := errors.AsType[*auth.LockedError](err); ok {
		return &Error{Kind: TooMany, Message: locked.Error(), RetryAfter: locked.For}
	}
	switch {
	case errors.Is(err, auth.ErrDenied), errors.Is(err, models.ErrRevoked):
		return Refuse(Unauthorized, "the credentials are wrong or missing: send Basic Auth with the username and password, and the key in %s; or a bearer token", api.HeaderAPIKey)
	case errors.Is(err, models.ErrNotFound):
		return Refuse(NotFound, "it was deleted meanwhile")
	default:
		return &Error{
			Kind: Unavailable, RetryAfter: time.Second, Cause: err,
			Message: "the database is down, full or behind, so the call may or may not have taken effect: repeat it, with the same idempotency keys",
		}
	}
}
