package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/waggle/waggle/e2e/rig"
)

// machine is what the figures were measured on.
type machine struct {
	CPU       string
	Cores     int
	MemoryGiB float64
	// SyncMs is the median time to write 4 KiB and fsync it. A tiny
	// value reveals a folder in memory, where durability costs nothing.
	SyncMs   float64
	Platform string
	Database string
}

func (m machine) String() string {
	return fmt.Sprintf("%d cores (%s), %.0f GiB of memory, %.2f ms for an fsync, %s.", m.Cores, m.CPU, m.MemoryGiB, m.SyncMs, m.Platform)
}

func describeMachine(dir string) (machine, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return machine{}, fmt.Errorf("the benchmark needs Linux, for /proc: %w", err)
	}
	m := machine{Cores: runtime.NumCPU(), Platform: runtime.Version() + " on " + runtime.GOOS + "/" + runtime.GOARCH, Database: "SQLite"}
	cpus, err := proc.CPUInfo()
	if err != nil {
		return m, err
	}
	memory, err := proc.Meminfo()
	if err != nil {
		return m, err
	}
	m.CPU, m.MemoryGiB = cmp.Or(cpus[0].ModelName, runtime.GOARCH), float64(*memory.MemTotalBytes)/(1<<30)
	m.SyncMs, err = timeSync(dir)
	return m, err
}

func timeSync(dir string) (ms float64, err error) {
	file, err := os.CreateTemp(dir, "sync")
	if err != nil {
		return 0, err
	}
	defer file.Close()
	times := make([]float64, 21)
	for i := range times {
		start := time.Now()
		if _, err := file.Write(make([]byte, 4<<10)); err != nil {
			return 0, err
		}
		if err := file.Sync(); err != nil {
			return 0, err
		}
		times[i] = milliseconds(time.Since(start))
	}
	return median(times), nil
}

// describeServer returns a database server's name and version, and its process id if it runs on this machine.
func describeServer(ctx context.Context, url string) (name string, pid int, err error) {
	db, err := rig.OpenSQL(url)
	if err != nil {
		return "", 0, err
	}
	defer db.Close()
	var version, host, pidFile string
	if err := db.QueryRowContext(ctx, "SELECT VERSION(), @@hostname, @@pid_file").Scan(&version, &host, &pidFile); err != nil {
		return "", 0, fmt.Errorf("--database: %w", err)
	}
	number, variant, _ := strings.Cut(version, "-")
	name = "MySQL " + number
	if strings.Contains(variant, "MariaDB") {
		name = "MariaDB " + number
	}
	// A server that is elsewhere, or hides its process id, only goes without a figure for its CPU time.
	if here, _ := os.Hostname(); here == host {
		text, _ := os.ReadFile(pidFile)
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
	}
	return name, pid, nil
}
