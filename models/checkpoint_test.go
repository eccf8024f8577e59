package models

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"gorm.io/gorm"

	"github.com/waggle/waggle/e2e/rig"
)

// holdSnapshot reads as a slow query does, until the time is up or it is interrupted.
func holdSnapshot(ctx context.Context, s *Store, length time.Duration) error {
	return use(ctx, s.read, func(db *gorm.DB) error {
		return scan(db.Raw("SELECT name FROM event_types LIMIT 1"), func(*sql.Rows) error {
			select {
			case <-time.After(length):
				return nil
			case <-db.Statement.Context.Done():
				return db.Statement.Context.Err()
			}
		})
	})
}

func TestTheWALStaysShortWhateverReadersDo(t *testing.T) {
	rig.SQLiteOnly(t)
	const limit = 128_000_000
	for name, length := range map[string]time.Duration{"overlapping": 80 * time.Millisecond, "endless": time.Hour} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			file := filepath.Join(t.TempDir(), "waggle.db")
			s, err := Open(t.Context(), Location{File: file})
			rig.Check(t, err)
			defer s.Close()
			rig.Check(t, s.CreateAccount(t.Context(), &Account{Name: "shop"}, Key{Hash: make([]byte, 32), Scopes: []string{"publish"}}))

			ctx, stop := context.WithCancel(t.Context())
			var readers sync.WaitGroup
			defer readers.Wait()
			defer stop()
			for account := range int64(4) {
				readers.Go(func() {
					time.Sleep(time.Duration(account) * 20 * time.Millisecond)
					for ctx.Err() == nil {
						err := holdSnapshot(ForAccount(ctx, account), s, length)
						if err != nil && ctx.Err() == nil && !errors.Is(err, context.DeadlineExceeded) {
							t.Error(err)
						}
					}
				})
			}

			// Random bytes do not compress.
			data := make([]byte, 1_000_000)
			rand.Read(data)
			var longest int64
			for range 2 * limit / len(data) {
				_, err := s.Append(t.Context(), 1, []NewEvent{{Name: "order.created", Data: data}})
				rig.Check(t, err)
				wal, err := os.Stat(file + "-wal")
				rig.Check(t, err)
				longest = max(longest, wal.Size())
			}
			t.Logf("the WAL reached %d MB", longest/1e6)
			if longest > limit {
				t.Fail()
			}
		})
	}
}

func TestAReadThatIsInterruptedForAnErasureRunsAgain(t *testing.T) {
	rig.SQLiteOnly(t)
	s, err := Open(t.Context(), Location{File: filepath.Join(t.TempDir(), "waggle.db")})
	rig.Check(t, err)
	defer s.Close()

	runs := 0
	reading := make(chan struct{})
	var checkpoint sync.WaitGroup
	checkpoint.Go(func() {
		<-reading
		s.checkpointer.readers.clearFor(0, func() { <-reading })
	})
	var types []EventType
	err = use(ForAccount(t.Context(), 1), s.read, func(db *gorm.DB) error {
		runs++
		if runs == 1 {
			reading <- struct{}{}
			<-db.Statement.Context.Done()
			close(reading)
		}
		return db.Find(&types).Error
	})
	checkpoint.Wait()
	if err != nil || runs != 2 || len(types) == 0 {
		t.Errorf("the read ran %d times, and gave %d event types and the error %v", runs, len(types), err)
	}
}
