package gateway

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/egress"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/wire"
)

// Answers show api.MaskedSecret in place of the credentials in a webhook's URL and
// headers. A change that sends the mask back keeps what is stored.

// credentialHeader matches the names of headers that usually carry a credential.
var credentialHeader = regexp.MustCompile(`(?i)auth|cookie|credential|jwt|key|pass|pwd|secret|session|signature|token`)

// cutCredential cuts a URL around its password or, if it has none, around its
// username, which is then the credential. It leaves the spelling as it is.
func cutCredential(url string) (before, credential, after string) {
	scheme, rest, _ := strings.Cut(url, "://")
	authority := rest
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		authority = rest[:end]
	}
	at := strings.LastIndexByte(authority, '@')
	if at < 0 {
		return url, "", ""
	}
	username, password, _ := strings.Cut(authority[:at], ":")
	if password == "" {
		return scheme + "://", username, rest[len(username):]
	}
	return scheme + "://" + username + ":", password, rest[at:]
}

// maskURL returns a URL as answers show it.
func maskURL(url string) string {
	before, credential, after := cutCredential(url)
	if credential == "" {
		return url
	}
	return before + api.MaskedSecret + after
}

// shownURL returns a webhook's URL as a caller sees it. A webhook with a template usually posts to a chat service,
// where the URL's path is the credential. So its path is shown only to callers who may change the webhook.
func shownURL(p auth.Principal, w *models.Webhook) string {
	needed := auth.WholeAccount
	if w.Holder == p.Holder {
		needed = auth.Webhooks
	}
	if w.Format == wire.Template && !(p.Scopes &^ p.Lent).Allow(needed) {
		return egress.Origin(w.URI) + "/" + api.MaskedSecret
	}
	return maskURL(w.URI)
}

// maskHeaders returns headers as answers show them. The webhook's own holder sees the values of those whose names do not suggest a credential.
// Other holders see no values, since any of them may be a credential.
func maskHeaders(headers api.Headers, own bool) api.Headers {
	masked := maps.Clone(headers)
	for name := range headers {
		if !own || credentialHeader.MatchString(name) {
			masked[name] = api.MaskedSecret
		}
	}
	return masked
}

// changedTarget returns a target with a patch's URI and headers, in which each mask is
// replaced by what it stands for. own says whether the caller is the webhook's holder.
func changedTarget(stored models.Target, patch api.WebhookPatch, own bool) (models.Target, error) {
	target := stored
	target.URI = maskURL(stored.URI)
	setIfGiven(&target.URI, patch.URI)
	target.Headers = maskHeaders(stored.Headers, own)
	if patch.Headers != nil {
		target.Headers = maps.Clone(*patch.Headers)
	}

	keepsCredentials := false
	if before, credential, after := cutCredential(target.URI); credential == api.MaskedSecret {
		_, storedCredential, _ := cutCredential(stored.URI)
		if storedCredential == "" {
			return target, invalid("WebHookUri: the asterisks stand for a stored password, and there is none: give the real one")
		}
		target.URI = before + storedCredential + after
		keepsCredentials = true
	}
	for _, name := range slices.Sorted(maps.Keys(target.Headers)) {
		if target.Headers[name] != api.MaskedSecret {
			continue
		}
		value, found := headerValue(stored.Headers, name)
		if !found {
			return target, invalid("Headers: the asterisks stand for a stored value, and %.60q has none: give the real one", name)
		}
		target.Headers[name] = value
		keepsCredentials = true
	}

	// Otherwise a caller could read another holder's credentials on a server of its own.
	if keepsCredentials && !own && egress.Origin(target.URI) != egress.Origin(stored.URI) {
		return target, invalid("WebHookUri: another holder's headers and password do not go to a new server: give their values too, or remove them")
	}
	return target, nil
}

// headerValue finds a header in any letter case, and prefers the given one.
func headerValue(headers map[string]string, name string) (string, bool) {
	if value, found := headers[name]; found {
		return value, true
	}
	for other, value := range headers {
		if strings.EqualFold(other, name) {
			return value, true
		}
	}
	return "", false
}
