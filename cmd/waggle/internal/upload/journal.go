package upload

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
)

// journalLife matches the gateway's default retention, after which it forgets the keys.
const journalLife = 30 * 24 * time.Hour

// record is what a run leaves behind for the run that resumes it.
type record struct {
	// Run is the run's random name, with which each generated idempotency key starts. It is saved before the first call, and is all that is
	// needed to keep events from being stored twice.
	Run string
	// Done counts the events that the gateway has acknowledged, and Digest is their hash. They only save a resumed run from sending those
	// events again, so they may lag behind.
	Done   int
	Digest [sha256.Size]byte
}

// journal is the file that holds a record.
type journal string

// journalFor returns the journal for an identity. The files are spread over subfolders, so that each folder is quick to prune.
func journalFor(dir string, identity ...string) journal {
	name := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", identity)))
	return journal(filepath.Join(dir, name[:2], name[2:32]+journalSuffix))
}

const journalSuffix = ".waggle-run"

// load returns the zero record if there is none.
func (j journal) load() (record, error) {
	var r record
	text, err := os.ReadFile(string(j))
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal(text, &r); err != nil {
		return r, fmt.Errorf("%s is damaged: %w", j, err)
	}
	return r, nil
}

// save replaces the record atomically: after a crash of the process or the machine, the file holds either the old record or the new one.
func (j journal) save(r record) error {
	dir := filepath.Dir(string(j))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, "*"+journalSuffix)
	if err != nil {
		return err
	}
	if err := errors.Join(json.MarshalWrite(file, r), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	if err := os.Rename(file.Name(), string(j)); err != nil {
		return err
	}
	if folder, err := os.Open(dir); err == nil {
		_ = folder.Sync() // Windows cannot sync a folder.
		_ = folder.Close()
	}
	return nil
}

// prune removes the old journals beside this one, as far as it can.
func (j journal) prune() {
	dir := filepath.Dir(string(j))
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && filepath.Ext(entry.Name()) == journalSuffix && time.Since(info.ModTime()) > journalLife {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
