package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
)

// profile starts a CPU profile of the node that ends before a run of the usual
// length does, and then takes a heap profile. The function it returns waits for
// both. A label's later run replaces the files of the earlier.
func (s *stage) profile(ctx context.Context, label string) (wait func() error) {
	if s.subject.pprof == "" || label == "" {
		return func() error { return nil }
	}
	seconds := max(1, int(0.8*s.bench.runTime().Seconds()))
	path := filepath.Join(s.bench.Profile, label)
	done := make(chan error, 1)
	go func() {
		done <- errors.Join(
			s.subject.download(ctx, fmt.Sprintf("profile?seconds=%d", seconds), path+".cpu.pprof"),
			s.subject.download(ctx, "heap", path+".heap.pprof"))
	}()
	return func() error { return <-done }
}

func (s *subject) download(ctx context.Context, profile, path string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.pprof+profile, nil)
	if err != nil {
		return err
	}
	response, err := s.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", request.URL, response.Status)
	}
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	return os.WriteFile(path, body, 0o600)
}
