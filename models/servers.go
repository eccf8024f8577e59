package models

import (
	"errors"
	"sync"
)

// serverIdentity tells apart the servers that one address may lead to.
const serverIdentity = "CONCAT_WS(' ', @@server_id, @@hostname, @@port)"

var errServerChanged = errors.New("another database server has taken over, and this node is starting afresh with it")

// servers keeps all of a node's connections on one database server. Connections that stayed on the old primary would miss the newest
// events, and a lane would skip those as if they were gone.
//
// It also keeps the node from using a new primary with what it remembers from the old one. If the new primary lagged as a replica, it gives
// the positions of the events that it lacks to new events, and the node would take those for already sent.
type servers struct {
	mu sync.Mutex
	// guarding is set once the node has joined the cluster. A new server must then wait
	// for AcceptServer. Before that, the node remembers nothing that could be out of date.
	guarding bool
	// current is the server in use, and newcomer one that waits to be accepted. Either may be empty.
	current, newcomer string
	// demoted is set once the current server was seen read-only. If it becomes
	// the primary again, it may have missed commits, and counts as a new server.
	demoted bool
}

// admit returns an error for a server that the node may not use, or not yet.
func (s *servers) admit(state serverState) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case state.readOnly:
		s.demoted = s.demoted || state.identity == s.current
		return errReadOnly
	case s.current == "":
		s.use(state.identity)
		return nil
	case state.identity == s.current && !s.demoted && s.newcomer == "":
		return nil
	case s.guarding:
		s.newcomer = state.identity
	default:
		s.use(state.identity)
	}
	return errServerChanged
}

func (s *servers) guard() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.guarding = true
}

func (s *servers) use(identity string) {
	s.current = identity
	s.newcomer = ""
	s.demoted = false
}

// ServerChanged reports whether the database's address has come to lead to another
// server. The Store does not use that one before AcceptServer.
func (s *Store) ServerChanged() bool {
	s.servers.mu.Lock()
	defer s.servers.mu.Unlock()
	return s.servers.newcomer != ""
}

// AcceptServer lets the Store use the new server. The caller must first drop all that it has read from the old one.
func (s *Store) AcceptServer() {
	s.servers.mu.Lock()
	defer s.servers.mu.Unlock()
	if s.servers.newcomer != "" {
		// No guard checks this cache, so it is cleared here. The new server may use the same Log.Routing for other filters.
		s.writer.routes.byAccount.Clear()
		s.servers.use(s.servers.newcomer)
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
