package gateway

import (
	"errors"
	"fmt"
	"regexp"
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
	Gone
	TooLarge
	TooMany
	Unavailable
	Internal
)

// Error is a refusal that can be shown to the caller.
type Error struct {
	Kind Kind
	// Message says in English what is wrong, in which field, and what to do.
	Message    string
	RetryAfter time.Duration
	// Field is the API's name of the input at fault, if the refusal is about one.
	Field string
	// Text is Message without the field's name, in parts that can be translated.
	Text Text
	// Reason is the error that was found in the field, if a check returned one.
	Reason error
	// Cause is for the log alone.
	Cause error
	// Events lists the events at fault in a publish call.
	Events []RefusedEvent
}

// Text is a message as its format and arguments. The console looks up the translation by Format.
type Text struct {
	Format string
	Args   []any
}

func (e *Error) Error() string { return e.Message }

// leadingField matches the name of a field at the start of a format, as in "Until: it is before Since" or "EventIds[%d]: ".
var leadingField = regexp.MustCompile(`^([A-Z]\w*)(\[%d\])?: `)

// Refuse returns an Error. A format that starts with "Name: " is about the field with that name.
// The format must be a literal, since that is how the console's test finds what needs a translation.
func Refuse(kind Kind, format string, args ...any) *Error {
	refusal := &Error{Kind: kind, Message: fmt.Sprintf(format, args...), Text: Text{format, args}}
	if match := leadingField.FindStringSubmatch(format); match != nil {
		refusal.Field = match[1]
		// A name with an index, as in "EventIds[%d]: ", is not trimmed, because the index is one of the arguments.
		refusal.Text.Format = strings.TrimPrefix(format, match[1]+": ")
	}
	return refusal
}

func invalid(format string, args ...any) error { return Refuse(Invalid, format, args...) }

// in attributes an error to a field of the request, and returns nil for nil. The result keeps the Kind of an *Error, and is otherwise Invalid.
func in(field string, err error) error {
	if err == nil {
		return nil
	}
	refusal := &Error{Kind: Invalid, Message: field + ": " + err.Error(), Field: field, Reason: err}
	if known, ok := errors.AsType[*Error](err); ok {
		refusal.Kind = known.Kind
		refusal.Text = known.Text
	}
	return refusal
}

// notFound turns models.ErrNotFound into a refusal that names the missing thing. It returns any other error unchanged.
func notFound(err error, what, name string) error {
	if errors.Is(err, models.ErrNotFound) {
		return Refuse(NotFound, "there is no "+what+" %.80q", name)
	}
	return err
}

// Require refuses a caller who lacks one of the scopes.
func Require(p auth.Principal, needed auth.Scopes) error {
	if p.Scopes.Allow(needed) {
		return nil
	}
	names := needed.Names()
	if len(names) == 1 {
		return Refuse(Forbidden, "this call needs a key or token with the scope %s", names[0])
	}
	// No route needs more than two scopes, since admin includes all the others.
	return Refuse(Forbidden, "this call needs a key or token with the scope %s and the scope %s", names[0], names[1])
}

// Explain converts any error from the Gateway into the Error that is shown to the caller.
func Explain(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if locked, ok := errors.AsType[*auth.LockedError](err); ok {
		return &Error{Kind: TooMany, Message: locked.Error(), RetryAfter: locked.For}
	}
	if expired, ok := errors.AsType[*auth.ExpiredError](err); ok {
		return Refuse(Unauthorized, "the key expired at %s: ask an administrator for a new one", expired.At.Format(time.RFC3339))
	}
	switch {
	case errors.Is(err, auth.ErrDenied), errors.Is(err, models.ErrRevoked):
		return Refuse(Unauthorized, "the credentials are wrong or missing: send Basic Auth with the username and password, and the key in %s; or a bearer token", api.HeaderAPIKey)
	case errors.Is(err, models.ErrNotFound):
		return Refuse(NotFound, "it was deleted meanwhile")
	case errors.Is(err, models.ErrNotRepaired):
		return Refuse(Conflict, "this webhook's stored settings are damaged: give them again, with its URL, its filters and a secret, or delete it")
	case !models.Unavailable(err):
		refusal := Refuse(Internal, "waggle has met a fault of its own, or damaged data, and repeating the call will not help: the node's log has the cause")
		refusal.Cause = err
		return refusal
	default:
		refusal := Refuse(Unavailable, "the database is down, full or behind, so the call may or may not have taken effect: repeat it, with the same idempotency keys")
		refusal.RetryAfter = time.Second
		refusal.Cause = err
		return refusal
	}
}
