package gateway

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/models"
)

// allObjects is the Object of an audit entry for a change to many objects at once.
const allObjects = "*"

// audited returns a context that carries an audit entry. The store writes the entry in the same transaction as the change, and refuses a
// caller's change that has none. Empty details are left out. Neither the details nor the object may hold a secret, a receiver's URL, or
// anything from an event's Data.
func audited(ctx context.Context, p auth.Principal, action api.Action, object string, details ...string) context.Context {
	given := slices.DeleteFunc(slices.Clone(details), func(detail string) bool { return detail == "" })
	return models.Audited(ctx, models.Entry{Actor: p.Actor, Action: action, Object: object, Detail: strings.Join(given, " ")})
}

// detail spells a field of the API for the audit trail, and is empty for an empty value.
func detail(name string, values ...string) string {
	value := strings.Join(values, ",")
	if value == "" {
		return ""
	}
	return name + "=" + value
}

func timeDetail(name string, at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return detail(name, at.UTC().Format(time.RFC3339))
}

func periodDetail(period api.Period) string {
	return strings.TrimSpace(timeDetail("Since", period.Since) + " " + timeDetail("Until", period.Until))
}

// auditedBulk is audited for a change to all deliveries that match a filter. It records that a Label was given, but not its value, which may
// be personal data.
func auditedBulk(ctx context.Context, p auth.Principal, f api.DeliveryFilter, change models.BulkChange, more ...string) context.Context {
	action := api.ActionDeliveryRetry
	if change == models.BulkCancel {
		action = api.ActionDeliveryCancel
	}
	details := []string{detail("State", strings.ToLower(string(f.State))), periodDetail(f.Period)}
	if f.Label != "" {
		details = append(details, "Label")
	}
	return audited(ctx, p, action, cmp.Or(strings.ToLower(f.WebhookID), allObjects), append(details, more...)...)
}

// changedMembers names the JSON members in which two values of the API differ. It gives
// the new value only of numbers and switches, since any text may be a secret.
func changedMembers[T any](before, after T) []string {
	old := jsonMembers(before)
	current := jsonMembers(after)
	var changes []string
	for _, name := range api.Members[T]() {
		switch value := current[name]; {
		case bytes.Equal(old[name], value):
		case slices.Contains([]jsontext.Kind{'0', 't', 'f'}, value.Kind()):
			changes = append(changes, detail(name, string(value)))
		default:
			changes = append(changes, name)
		}
	}
	return changes
}

func jsonMembers[T any](value T) (members map[string]jsontext.Value) {
	// These calls fail only for a value that is damaged in storage. All of its members then count as changed.
	text, _ := json.Marshal(value, api.Verbatim())
	_ = json.Unmarshal(text, &members, api.Verbatim())
	return members
}

// webhookChanges is changedMembers for a webhook. It compares the unmasked values, since the masks would hide a change to its credentials.
func webhookChanges(before, after models.Webhook) []string {
	unmasked := func(w models.Webhook) api.Webhook {
		shown := presentWebhook(auth.Operator(), w)
		shown.URI = w.URI
		shown.Headers = w.Headers
		shown.Secret = w.Secret
		shown.Warnings = nil
		return shown
	}
	return changedMembers(unmasked(before), unmasked(after))
}

// Audit returns a page of the account's audit trail. An admin who acts for
// no account gets the entries of all accounts, including deleted ones.
func (g *Gateway) Audit(ctx context.Context, p auth.Principal, f api.AuditFilter, paging api.Paging) (api.Page[api.AuditEntry], error) {
	query, err := auditQuery(p, f)
	before, limit, pagingErr := pageAfterID(paging)
	if err := cmp.Or(err, pagingErr); err != nil {
		return api.Page[api.AuditEntry]{}, err
	}
	query.Before = before
	query.Limit = limit + 1
	entries, err := g.store.AuditTrail(ctx, query)
	entries, next := cutPage(entries, limit, func(e models.Entry) models.ID { return e.ID })
	page, err := onePage(entries, err, func(e models.Entry) api.AuditEntry { return presentEntry(p, e) })
	page.Next = next
	return page, err
}

func auditQuery(p auth.Principal, f api.AuditFilter) (models.AuditQuery, error) {
	query := models.AuditQuery{
		Account: strings.TrimSpace(f.Account), Action: strings.ToLower(strings.TrimSpace(f.Action)),
		Object: strings.TrimSpace(f.Object), Holder: strings.TrimSpace(f.Holder),
	}
	if !p.SeesAllAccounts() {
		if query.Account != "" && models.FoldName(query.Account) != models.FoldName(p.Account) {
			return query, Refuse(Forbidden, "Account: only an admin who acts for no account sees the audit trail of another")
		}
		// The id keeps out what was recorded of a deleted account with the same name.
		query.Account = p.Account
		query.AccountID = p.AccountID
	}
	if key := strings.TrimSpace(f.KeyID); key != "" {
		id, ok := models.ParseID(key)
		if !ok {
			// The text is not repeated, since it may be the key itself.
			return query, invalid("KeyId: it is not a key's id, which has 32 hex digits")
		}
		query.KeyID = id
	}
	period, err := storedPeriod(f.Period)
	query.Period = period
	return query, cmp.Or(err, checkAction(query.Action))
}

// checkAction refuses an unknown action. A misspelt one would otherwise give an empty list, as if the action had never happened.
func checkAction(action string) error {
	var names []string
	for _, known := range api.Actions() {
		if action == "" || action == string(known) || action == known.Subject() {
			return nil
		}
		names = append(names, string(known))
	}
	return invalid("Action: %.40q is not one of %s, nor their part before the dot", action, strings.Join(names, ", "))
}

func presentEntry(p auth.Principal, e models.Entry) api.AuditEntry {
	entry := api.AuditEntry{
		ID: e.ID.String(), CreatedAt: e.ID.CreatedAt().Time(), Account: e.Account, Via: e.Via,
		KeyAccount: e.KeyAccount, Holder: e.Holder, Action: e.Action, Object: e.Object, Detail: e.Detail,
	}
	if e.KeyID != (models.ID{}) {
		entry.KeyID = e.KeyID.String()
	}
	// Tenants must not learn the IP addresses of the gateway's operators.
	if p.Scopes.Allow(auth.Admin) || e.KeyAccount == e.Account {
		entry.Address = e.Address
	}
	return entry
}
