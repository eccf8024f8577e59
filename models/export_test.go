package models

import (
	"context"
	"database/sql"
	"sync"
	"time"

	"gorm.io/gorm"

	"github.com/waggle/waggle/models/internal/sqlbatch"
)

// WriteThrough puts the pools that wrap returns in front of those that the Store writes with.
func (s *Store) WriteThrough(wrap func(*sql.DB) *sql.DB) error {
	wrapped := map[*sql.DB]*sql.DB{}
	for _, field := range []**gorm.DB{&s.write, &s.commits} {
		pool, err := (*field).DB()
		if err != nil {
			return err
		}
		if wrapped[pool] == nil {
			wrapped[pool] = wrap(pool)
		}
		db := (*field).Session(&gorm.Session{Context: context.Background(), NewDB: true})
		db.ConnPool = wrapped[pool]
		db.Statement.ConnPool = wrapped[pool]
		*field = db
	}
	s.statements = sqlbatch.Prepared{}
	return nil
}

// InOneGroup runs calls that each submit one job, and lets the writer take a group only
// when all are waiting. It returns by how much a counter rose during that group's commit.
func (s *Store) InOneGroup(calls []func(), counter func() int64) int64 {
	running := s.writer
	// A writer without workers collects the jobs.
	collecting := &writer{store: s, queues: map[int64][]*job{}}
	collecting.wake = sync.NewCond(&collecting.mu)
	s.writer = collecting
	var callers sync.WaitGroup
	for _, call := range calls {
		callers.Go(call)
	}
	for collecting.waiting() < len(calls) {
		time.Sleep(time.Millisecond)
	}
	s.writer = running
	_, jobs := collecting.take()
	// A new connection has round trips of its own, so one is opened beforehand.
	s.commits.Exec("DO 0")
	before := counter()
	running.commit(jobs)
	risen := counter() - before
	for _, left := range collecting.queues {
		running.commit(left)
	}
	callers.Wait()
	return risen
}

func (w *writer) waiting() (jobs int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, queue := range w.queues {
		jobs += len(queue)
	}
	return jobs
}

// RekeySteps returns the kinds of transaction that Rekey makes, without its pauses.
func (s *Store) RekeySteps(ctx context.Context) []func() error {
	webhooks := sealedColumns()[0]
	return []func() error{
		func() error { return s.switchKey(ctx) },
		func() error {
			rows, err := s.sealedRows(ctx, webhooks, nil, resealStep)
			if err == nil {
				_, err = s.reseal(ctx, webhooks, rows)
			}
			return err
		},
		func() error { return s.retireOldKey(ctx) },
	}
}
