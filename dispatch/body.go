package dispatch

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/waggle/waggle/internal/egress"
	"github.com/waggle/waggle/internal/stencil"
	"github.com/waggle/waggle/wire"
)

// AppendBody appends the body of a request to dst. Only the format named "template" uses the template, and only that format can fail.
func AppendBody(dst []byte, format wire.Format, template *stencil.Template, m wire.Message) ([]byte, error) {
	if format.Name != wire.Template {
		return format.AppendBody(dst, m), nil
	}
	if template == nil {
		return nil, errors.New("the webhook's template cannot be read: give it again")
	}
	return template.Append(dst, format.SpellID(m.ID), m.Events[0])
}

// Failure says why an attempt with this outcome has failed. It returns "" for a success.
func Failure(response egress.Response, err error) string {
	switch status := response.Status; {
	case err != nil:
		return err.Error()
	case status >= 300 && status < 400:
		return fmt.Sprintf("the receiver answered %d, and redirects are not followed", status)
	case status < 200 || status >= 300:
		return strings.TrimSpace(fmt.Sprintf("the receiver answered %d %s", status, http.StatusText(status)))
	default:
		return ""
	}
}
