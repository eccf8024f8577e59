package api

import (
	"strings"
	"time"
)

// AuditEntry records one change: who made it, when, and to what. It never holds a secret.
type AuditEntry struct {
	ID        string `json:"Id"`
	CreatedAt time.Time
	// Account is the account in which the change was made. It is empty for a change to the whole gateway.
	Account string
	Via     Via
	// KeyID, KeyAccount and Holder identify the caller's key. They and Address are empty if Via is ViaDatabase.
	KeyID      string `json:"KeyId"`
	KeyAccount string
	Holder     string
	Address    string
	Action     Action
	// Object is the id or the name of what was changed.
	Object string
	Detail string
}

// AuditFilter narrows the audit trail.
type AuditFilter struct {
	Period
	// Account may be one that was deleted. Only an admin can name another than their own.
	Account string
	// Action is a full action, such as "webhook.create", or only the part before the dot, such as "webhook".
	Action string
	Object string
	Holder string
	KeyID  string `json:"KeyId"`
}

// Via is the interface through which a change was made.
type Via string

// The interfaces through which a change can be made.
const (
	ViaAPI     Via = "api"
	ViaConsole Via = "console"
	// ViaDatabase is a command that works on the database, or a node that starts.
	ViaDatabase Via = "database"
)

// Action is a kind of change: what was changed, a dot, and how.
type Action string

// The actions in the audit trail.
const (
	ActionAccountCreate Action = "account.create"
	ActionAccountUpdate Action = "account.update"
	ActionAccountDelete Action = "account.delete"

	ActionKeyCreate    Action = "key.create"
	ActionKeyRevoke    Action = "key.revoke"
	ActionGrantPut     Action = "grant.put"
	ActionTokenCreate  Action = "token.create"
	ActionSessionStart Action = "session.start"
	ActionSessionEnd   Action = "session.end"

	ActionWebhookCreate Action = "webhook.create"
	ActionWebhookUpdate Action = "webhook.update"
	ActionWebhookSecret Action = "webhook.secret"
	ActionWebhookDelete Action = "webhook.delete"
	ActionWebhookTest   Action = "webhook.test"
	ActionWebhookReplay Action = "webhook.replay"
	ActionWebhookSkip   Action = "webhook.skip"

	ActionDeliveryRetry  Action = "delivery.retry"
	ActionDeliverySplit  Action = "delivery.split"
	ActionDeliveryCancel Action = "delivery.cancel"
	ActionDeliveryErase  Action = "delivery.erase"
	ActionEventErase     Action = "event.erase"

	ActionEventTypePut    Action = "event-type.put"
	ActionEventTypeDelete Action = "event-type.delete"
	ActionSecretPut       Action = "secret.put"
	ActionSecretDelete    Action = "secret.delete"
	ActionSourcePut       Action = "source.put"
	ActionSourceDelete    Action = "source.delete"
	ActionAlertTest       Action = "alert.test"

	ActionMasterKeyChange Action = "master-key.change"
	ActionMasterKeyRetire Action = "master-key.retire"
	ActionDatabaseCopy    Action = "database.copy"
)

// Actions returns all actions.
func Actions() []Action {
	return []Action{
		ActionAccountCreate, ActionAccountUpdate, ActionAccountDelete,
		ActionKeyCreate, ActionKeyRevoke, ActionGrantPut, ActionTokenCreate, ActionSessionStart, ActionSessionEnd,
		ActionWebhookCreate, ActionWebhookUpdate, ActionWebhookSecret, ActionWebhookDelete, ActionWebhookTest, ActionWebhookReplay, ActionWebhookSkip,
		ActionDeliveryRetry, ActionDeliverySplit, ActionDeliveryCancel, ActionDeliveryErase, ActionEventErase,
		ActionEventTypePut, ActionEventTypeDelete, ActionSecretPut, ActionSecretDelete, ActionSourcePut, ActionSourceDelete, ActionAlertTest,
		ActionMasterKeyChange, ActionMasterKeyRetire, ActionDatabaseCopy,
	}
}

// Subject returns the part before the dot, such as "webhook".
func (a Action) Subject() string {
	subject, _, _ := strings.Cut(string(a), ".")
	return subject
}
