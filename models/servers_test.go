package models

import (
	"errors"
	"testing"
)

func TestEveryChangeOfServerIsHeldBackUntilItIsAccepted(t *testing.T) {
	s := &Store{}
	connect := func(server string, readOnly bool, want error) {
		t.Helper()
		if err := s.servers.admit(serverState{identity: server, readOnly: readOnly}); !errors.Is(err, want) {
			t.Fatalf("a connection to %s got %v, want %v", server, err, want)
		}
	}
	takeOver := func(server string) {
		t.Helper()
		connect(server, false, errServerChanged)
		if !s.ServerChanged() {
			t.Fatalf("the change to %s went unnoticed", server)
		}
		s.servers.use(s.servers.newcomer)
		connect(server, false, nil)
	}
	connect("a", false, nil)
	s.servers.guard()
	connect("b", true, errReadOnly)
	connect("a", false, nil)

	// A primary that was killed is never seen read-only. Its return is a change like any other.
	takeOver("b")
	takeOver("a")

	connect("a", true, errReadOnly)
	takeOver("a")

	// While a change waits, the old server gets no connection that would outlive it.
	connect("b", false, errServerChanged)
	connect("a", false, errServerChanged)
}
