package auth

import (
	"fmt"
	"strings"

	"github.com/waggle/waggle/api"
)

// Scopes is a set of what a caller may do.
type Scopes uint8

// The scopes. Admin includes the others.
const (
	Webhooks Scopes = 1 << iota
	Publish
	Admin
	// PublishAny publishes and sends for every account, and reads nothing.
	PublishAny
	// Read sees the whole account, and changes nothing.
	Read

	// WholeAccount is the pair of scopes that is needed to change other holders' webhooks and grants. It implies Read.
	WholeAccount = Webhooks | Publish
	// All is what the first admin has.
	All = Webhooks | Publish | Admin
)

func scopeNames() []string {
	return []string{api.ScopeWebhooks, api.ScopePublish, api.ScopeAdmin, api.ScopePublishAny, api.ScopeRead}
}

// ParseScopes reads scope names in any letter case. An empty list gives the empty set.
func ParseScopes(names []string) (Scopes, error) {
	var scopes Scopes
next:
	for _, name := range names {
		for bit, known := range scopeNames() {
			if strings.EqualFold(strings.TrimSpace(name), known) {
				scopes |= 1 << bit
				continue next
			}
		}
		return 0, fmt.Errorf("%.40q is not a scope: use %s", name, strings.Join(scopeNames(), ", "))
	}
	return scopes, nil
}

// Allow reports whether s has all of needed.
func (s Scopes) Allow(needed Scopes) bool {
	if s&WholeAccount == WholeAccount {
		s |= Read
	}
	return s&Admin != 0 || s&needed == needed
}

// AllowReading is Allow for a call that changes nothing. For such a call, Read can stand in for Webhooks and Publish.
func (s Scopes) AllowReading(needed Scopes) bool {
	return s.Allow(needed) || s.Allow(Read) && WholeAccount.Allow(needed)
}

// Names returns the names of the scopes in s.
func (s Scopes) Names() []string {
	var names []string
	for bit, name := range scopeNames() {
		if s&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return names
}
