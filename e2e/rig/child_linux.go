package rig

import (
	"os/exec"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// dieWithParent ends cmd even when a test that times out runs no cleanups.
func dieWithParent(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
}

// UsageOf reads what a running process has used so far. It needs Linux.
func UsageOf(pid int) (Usage, error) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return Usage{}, err
	}
	stat, err := proc.Stat()
	if err != nil {
		return Usage{}, err
	}
	status, err := proc.NewStatus()
	return Usage{
		CPU:        time.Duration(stat.CPUTime() * float64(time.Second)),
		Memory:     status.VmRSS,
		PeakMemory: status.VmHWM,
	}, err
}
