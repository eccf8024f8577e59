package api

import "time"

// The scopes of a key or a token.
const (
	ScopeWebhooks = "webhooks"
	ScopePublish  = "publish"
	ScopeAdmin    = "admin"
	// ScopeRead sees the whole account, and changes nothing.
	ScopeRead = "read"
	// ScopePublishAny publishes and sends for every account, and reads nothing.
	ScopePublishAny = "publish-any"
)

// AccountRequest creates an account and its first key. An empty Password or APIKey is generated.
type AccountRequest struct {
	Username string
	Password string `json:",omitzero"`
	APIKey   string `json:"ApiKey,omitzero"`
	Scopes   List   `json:",omitzero"`
}

// Credentials are the three values that a caller authenticates with. They are shown only once, when they are made.
type Credentials struct {
	Username string
	Password string
	APIKey   string `json:"ApiKey"`
}

// Account is a tenant: it has its own events, webhooks and keys.
type Account struct {
	Username string
	// MaxEventsPerSecond is how many events and direct sends each node accepts from the account per second. It is 0 for no limit.
	MaxEventsPerSecond int
	CreatedAt          time.Time
}

// AccountSettings create or update an account. What is left out is generated for a new account, and kept for one that exists.
type AccountSettings struct {
	Password string `json:",omitzero"`
	// MaxEventsPerSecond is 0 for no limit.
	MaxEventsPerSecond *int `json:",omitzero"`
	// APIKey and Scopes describe a new account's first key. If the account exists, they change
	// nothing, and the call is refused unless its owner already has a key with these values.
	APIKey string `json:"ApiKey,omitzero"`
	Scopes List   `json:",omitzero"`
}

// ProvisionedAccount answers AccountSettings. It has the credentials only if the account was created.
type ProvisionedAccount struct {
	Account
	Created  bool
	Password string `json:",omitzero"`
	APIKey   string `json:"ApiKey,omitzero"`
}

// KeyRequest creates one more key for an account.
type KeyRequest struct {
	Holder string
	APIKey string `json:"ApiKey,omitzero"`
	Scopes List   `json:",omitzero"`
	// ExpiresAt, if set, is when the key and its tokens stop working.
	ExpiresAt time.Time `json:",omitzero"`
}

// Key is an API key. Its value is shown once, when it is made.
type Key struct {
	ID        string `json:"Id"`
	Holder    string
	Scopes    List
	APIKey    string `json:"ApiKey,omitzero"`
	CreatedAt time.Time
	// LastUsedAt is when the key or one of its tokens was last accepted. It may be a minute behind.
	LastUsedAt *time.Time
	ExpiresAt  *time.Time
}

// Expired reports whether the key has stopped working.
func (k Key) Expired() bool { return k.ExpiresAt != nil && !time.Now().Before(*k.ExpiresAt) }

// TokenRequest asks for a token with the key's scopes or fewer.
type TokenRequest struct {
	Scopes     List `json:",omitzero"`
	TTLSeconds int  `json:"TtlSeconds,omitzero"`
}

// Token is a bearer token, and a link that signs in to the console once.
type Token struct {
	Token      string
	ExpiresAt  time.Time
	ConsoleURL string `json:"ConsoleUrl"`
}
