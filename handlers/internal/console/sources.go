package console

import "github.com/waggle/waggle/api"

func listSources(r *request) error {
	sources, err := r.gateway.Sources(r.ctx, r.who, r.call.BaseURL())
	return r.show(err, "sources", sources)
}

func putSource(r *request) error {
	_, err := r.gateway.PutSource(r.ctx, r.who, r.text("Name"), api.SourceRequest{Secret: r.text("Secret")}, r.call.BaseURL())
	return r.done(err, "/sources", r.T("Saved. Register the source's URL at Billbee, with the same secret."))
}

func deleteSource(r *request) error {
	return r.done(r.gateway.DeleteSource(r.ctx, r.who, r.text("Name")), "/sources", r.T("Deleted."))
}
