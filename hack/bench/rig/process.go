package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// tick is the unit of the CPU times in /proc, on every architecture.
const tick = 10 * time.Millisecond

// Process is a running server. What it uses is read from Linux's /proc.
type Process struct {
	// Address is where it serves /mcp.
	Address string
	// Started is when it was, and Ready when its probe first answered.
	Started, Ready time.Time

	cmd   *exec.Cmd
	log   string
	ended chan struct{}
}

// start runs cmd, and waits for a 200 from a path at the probe's address. The program inherits no
// environment, so that neither GOGC nor a kubeconfig of the user's has a say.
func (r *Rig) start(ctx context.Context, p *Process, cmd *exec.Cmd, probe, path string) error {
	name := filepath.Base(cmd.Path)
	log, err := os.CreateTemp(r.Dir, name+"-*.log")
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr, cmd.Env = log, log, append(cmd.Env, "HOME="+r.Dir)
	p.cmd, p.log, p.ended, p.Started = cmd, log.Name(), make(chan struct{}), time.Now()
	if err := cmd.Start(); err != nil {
		return err
	}
	running, stop := context.WithCancel(ctx)
	go func() {
		_ = cmd.Wait() // It is killed in the end.
		stop()
		close(p.ended)
	}()
	r.stops = append(r.stops, func() error {
		p.Stop()
		return os.Remove(p.log)
	})

	err = Await(running, 2*time.Millisecond, func() error {
		_, err := Fetch(running, http.MethodGet, probe, path)
		return err
	})
	if p.Ready = time.Now(); err != nil {
		output, _ := os.ReadFile(p.log)
		return fmt.Errorf("starting %s: %w\n%s", name, err, output[max(0, len(output)-2000):])
	}
	return nil
}

// Stop ends the process, if it still runs.
func (p *Process) Stop() {
	_ = p.cmd.Process.Kill()
	<-p.ended
}

// Logged counts a text in what the process has written.
func (p *Process) Logged(text string) (int, error) {
	output, err := os.ReadFile(p.log)
	return bytes.Count(output, []byte(text)), err
}

// Usage is what a process has used.
type Usage struct {
	CPU time.Duration
	// Resident is its memory now and Peak the most so far, in bytes.
	Resident, Peak float64
}

// Usage returns what the process has used.
func (p *Process) Usage() (Usage, error) {
	dir := filepath.Join("/proc", strconv.Itoa(p.cmd.Process.Pid))
	stat, err1 := os.ReadFile(filepath.Join(dir, "stat"))
	status, err2 := os.ReadFile(filepath.Join(dir, "status"))
	if err := errors.Join(err1, err2); err != nil {
		return Usage{}, err
	}
	// The 14th and 15th fields, counted from the 3rd, since the 2nd is a name that may hold spaces.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	user, err1 := strconv.Atoi(fields[11])
	system, err2 := strconv.Atoi(fields[12])
	resident, err3 := numberAfter(status, "\nVmRSS:")
	peak, err4 := numberAfter(status, "\nVmHWM:")
	return Usage{CPU: time.Duration(user+system) * tick, Resident: resident * 1024, Peak: peak * 1024}, errors.Join(err1, err2, err3, err4)
}

// SampleSockets counts the process's sockets until it ends. most waits for that, and returns the highest count.
func (p *Process) SampleSockets() (most func() int) {
	result := make(chan int, 1)
	go func() {
		for highest := 0; ; highest = max(highest, p.sockets()) {
			select {
			case <-time.After(50 * time.Millisecond):
			case <-p.ended:
				result <- highest
				return
			}
		}
	}()
	return func() int { return <-result }
}

func (p *Process) sockets() (count int) {
	// Files close, and the process may end, while they are read.
	files, _ := filepath.Glob(filepath.Join("/proc", strconv.Itoa(p.cmd.Process.Pid), "fd", "*"))
	for _, file := range files {
		if target, _ := os.Readlink(file); strings.HasPrefix(target, "socket:") {
			count++
		}
	}
	return count
}

func numberAfter(text []byte, label string) (number float64, err error) {
	_, rest, _ := bytes.Cut(text, []byte(label))
	if _, err := fmt.Fscan(bytes.NewReader(rest), &number); err != nil {
		return 0, fmt.Errorf("no number after %q: %w", label, err)
	}
	return number, nil
}
