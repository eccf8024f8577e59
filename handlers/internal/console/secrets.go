package console

import "github.com/waggle/waggle/api"

func listSecrets(r *request) error {
	secrets, err := r.gateway.Secrets(r.ctx, r.who)
	return r.show(err, "secrets", secrets)
}

func putSecret(r *request) error {
	_, err := r.gateway.PutSecret(r.ctx, r.who, r.text("Name"), api.SecretRequest{Value: r.text("Value"), Module: r.text("Module")})
	return r.done(err, "/secrets", r.T("Saved."))
}

func deleteSecret(r *request) error {
	return r.done(r.gateway.DeleteSecret(r.ctx, r.who, r.text("Name"), r.form.Get("Module")), "/secrets", r.T("Deleted."))
}
