package console

import (
	"slices"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/examples/receivers"
	"github.com/waggle/waggle/wire"
)

// receiverPage tells how to receive a format. For a webhook with a new Secret, it is the one page that shows it.
type receiverPage struct {
	api.Webhook
	Formats  []tab
	Samples  []receivers.Sample
	Variable string
}

func newReceiverPage(w api.Webhook) receiverPage {
	return receiverPage{Webhook: w, Samples: receivers.All(), Variable: receivers.SecretVariable}
}

func showReceivers(r *request) error {
	if !slices.Contains(wire.Names(), r.text("Format")) {
		r.form.Set("Format", wire.Billbee)
	}
	page := newReceiverPage(api.Webhook{Format: r.text("Format")})
	for _, format := range wire.Names() {
		page.Formats = append(page.Formats, r.tab("/receivers", nil, "Format", format, r.formatName(format)))
	}
	return r.render("receiver", page)
}
