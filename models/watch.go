package models

import (
	"context"
	"errors"
	"time"

	"gorm.io/gorm"

	"github.com/waggle/waggle/internal/wait"
)

const watchEvery = time.Second

// Watch checks the database of a long-running Store every second, and returns nil when ctx ends.
//
// When the server has become read-only, as the old primary does in a switchover, Watch drops all connections, so that new ones can reach
// the new primary. When a newer waggle migrates the database, it disconnects for good and returns ErrNewerSchema. It also disconnects, and
// returns ErrWrongKey or ErrOldKeyNeeded, when the database comes to need a master key that the Store lacks.
func (s *Store) Watch(ctx context.Context) error {
	for wait.For(ctx, watchEvery) {
		// Any other failure is noticed and logged by those who use the database.
		switch err := s.checkDatabase(ctx); {
		case errors.Is(err, errReadOnly):
			s.sockets.closeAll()
		case errors.Is(err, ErrNewerSchema), errors.Is(err, ErrWrongKey), errors.Is(err, ErrOldKeyNeeded):
			return errors.Join(err, s.closePools())
		}
	}
	return nil
}

// checkDatabase returns an error unless this waggle can work with the database.
func (s *Store) checkDatabase(ctx context.Context) error {
	query := "SELECT 0, (" + versionQuery + "), ''"
	if s.Shared() {
		query = serverStateQuery
	}
	var state serverState
	err := use(ctx, s.pulse, func(db *gorm.DB) error {
		return db.Raw(query).Row().Scan(&state.readOnly, &state.version, &state.identity)
	})
	if err != nil {
		return err
	}
	if err := s.admit(state); err != nil {
		return err
	}
	_, err = s.chooseKey(ctx)
	return err
}
