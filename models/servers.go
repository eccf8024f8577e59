package models

import (
	"errors"
	"sync"
	"time"
)

// serverIdentity tells apart the servers that one address may lead to.
const serverIdentity = "CONCAT_WS(' ', @@server_id, @@hostname, @@port)"

// serverKnownFor is longer than a connection lives, so a server that is in use stays known.
const serverKnownFor = 2 * connectionLifetime

var errServerChanged = errors.New("another database server has taken over, and this node is starting afresh with it")

// servers keeps a node from using a new primary with what it remembers from the old one. A
// replica that lagged gives the positions of the events that it lacks to new events, which
// would then be taken for sent. Several are known at once where several take writes.
type servers struct {
	mu sync.Mutex
	// guarding is set once the node has joined the cluster.
	guarding bool
	lastSeen map[string]time.Time
	// newcomer is the server that waits to be accepted, if there is one.
	newcomer string
}

// admit returns an error for a server that the node may not use, or not yet.
func (s *servers) admit(state serverState) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case state.readOnly:
		// If it becomes the primary again, it may have missed something.
		delete(s.lastSeen, state.identity)
		return errReadOnly
	case s.guarding && time.Since(s.lastSeen[state.identity]) > serverKnownFor:
		s.newcomer = state.identity
		return errServerChanged
	default:
		s.see(state.identity)
		return nil
	}
}

func (s *servers) guard() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.guarding = true
}

func (s *servers) see(identity string) {
	if s.lastSeen == nil {
		s.lastSeen = map[string]time.Time{}
	}
	s.lastSeen[identity] = time.Now()
}

// ServerChanged reports whether the database's address has come to lead to another
// server. The Store does not use that one before AcceptServer.
func (s *Store) ServerChanged() bool {
	s.servers.mu.Lock()
	defer s.servers.mu.Unlock()
	return s.servers.newcomer != ""
}

// AcceptServer lets the Store use the new server. The caller has forgotten what it read from the old one.
func (s *Store) AcceptServer() {
	s.servers.mu.Lock()
	defer s.servers.mu.Unlock()
	if s.servers.newcomer != "" {
		// These two have no guard. The new server may give the same Log.Routing to other filters.
		s.writer.routes.byAccount.Clear()
		s.writer.bundles.byLane.Clear()
		s.servers.see(s.servers.newcomer)
		s.servers.newcomer = ""
	}
}

// admit returns an error unless this node may use a server. When that is because
// the primary has changed, the connections to the old one must go too.
func (s *Store) admit(state serverState) error {
	err := s.servers.admit(state)
	if errors.Is(err, errServerChanged) {
		s.sockets.closeAll()
	}
	if err != nil {
		return err
	}
	return refuseNewer(state.version, s.version)
}
