package runner

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/titan/titan/worker/logs"
	"github.com/titan/titan/worker/process"
	"github.com/titan/titan/worker/workspace"
)

// Config describes the worker that a Runner works for.
type Config struct {
	// Dir is the absolute path of its data folder, which the caller has locked.
	Dir  string
	Name string
	// Address is the IP at which its services are reached.
	Address string
	// User is the account to run jobs as, by name or number; empty for its own.
	User string
	// CA is the cluster's certificate, for jobs that call the API.
	CA []byte
	// KillGrace is the time from TERM to KILL.
	KillGrace time.Duration
	// ProbeInterval is the time between the probes of a service that is ready.
	ProbeInterval time.Duration
	Logs          logs.Limits
	Logger        *slog.Logger
}

// Runner runs the attempts of one worker.
type Runner struct {
	Logs       *logs.Store
	Workspaces *workspace.Store

	config     Config
	account    *account // nil for the worker's own
	supervisor *process.Supervisor
	// inherited is what every job's environment starts from.
	inherited environment
	// inputs and outputs hold the files of running attempts, by slot.
	inputs, outputs string
	caFile          string
}

// Open prepares the data folder and starts the helper process.
func Open(config Config) (*Runner, error) {
	account, err := findAccount(config.User)
	if err != nil {
		return nil, err
	}
	r := &Runner{config: config, account: account, inherited: inherit(os.Environ(), account)}
	// First, so that no process of an earlier worker is still writing here.
	if r.supervisor, err = process.NewSupervisor(config.Dir, config.Logger); err != nil {
		return nil, err
	}
	if err := r.openFolders(); err != nil {
		return nil, errors.Join(err, r.supervisor.Close())
	}
	return r, nil
}

func (r *Runner) openFolders() error {
	dir := r.config.Dir
	cache, err := workspace.OpenCache(filepath.Join(dir, "shipped-files"))
	if err != nil {
		return err
	}
	spaces := filepath.Join(dir, "workspaces")
	if r.Workspaces, err = workspace.Open(spaces, cache, r.account.owner(), r.config.Logger); err != nil {
		return err
	}
	if r.Logs, err = logs.Open(filepath.Join(dir, "attempt-logs"), r.config.Logs); err != nil {
		return err
	}
	files := filepath.Join(dir, "attempt-files")
	if err := r.resetFiles(files); err != nil {
		return fmt.Errorf("prepare the data folder: %w", err)
	}
	return r.account.admit(dir, spaces, files, r.inputs)
}

func (r *Runner) resetFiles(files string) error {
	r.inputs, r.outputs = filepath.Join(files, "in"), filepath.Join(files, "out")
	err := errors.Join(workspace.RemoveAll(files), os.MkdirAll(r.inputs, 0o711), os.Mkdir(r.outputs, 0o700), r.account.give(r.outputs))
	if err != nil || len(r.config.CA) == 0 {
		return err
	}
	r.caFile = filepath.Join(files, "ca.pem")
	return errors.Join(os.WriteFile(r.caFile, r.config.CA, 0o400), r.account.give(r.caFile))
}

// Close releases what Open took. Every Run must have returned.
func (r *Runner) Close() error {
	r.Workspaces.Close()
	return r.supervisor.Close()
}
