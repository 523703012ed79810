package runner

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/titan/titan/spec"
	"github.com/titan/titan/worker/workspace"
)

// maxOutputFileBytes is more than the outputs may be, as a key can be set again.
const maxOutputFileBytes = 16 * spec.MaxValueBytes

// writeInputs returns the variables that name the files.
func (r *Runner) writeInputs(a *Attempt) ([]string, error) {
	var pairs []string
	for i, file := range a.Files {
		path := r.inputFile(a.Slot, i)
		if err := errors.Join(os.RemoveAll(path), os.WriteFile(path, file.Data, 0o400)); err != nil {
			return nil, fmt.Errorf("write the input %s: %w", file.Name, err)
		}
		if err := r.account.give(path); err != nil {
			return nil, err
		}
		pairs = append(pairs, file.Name+"="+path)
	}
	return pairs, nil
}

func (r *Runner) removeInputs(a *Attempt) {
	for i := range a.Files {
		_ = os.Remove(r.inputFile(a.Slot, i)) // it may never have been written
	}
}

func (r *Runner) inputFile(slot, i int) string {
	return fmt.Sprintf("%s/%d-%d.json", r.inputs, slot, i)
}

// outputFile does not exist until a job appends to it.
func (r *Runner) outputFile(slot int) string { return r.outputs + "/" + strconv.Itoa(slot) }

// takeOutputs reads and removes what a job wrote to TITAN_OUTPUT.
func (r *Runner) takeOutputs(slot int) (outputs []string, err error) {
	path := r.outputFile(slot)
	// A link would have the worker read a file for the job, and a pipe would hang it.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	defer func() { err = errors.Join(err, workspace.RemoveAll(path)) }()
	if errors.Is(err, syscall.ELOOP) {
		return nil, errNotOwnFile
	}
	if err != nil {
		return nil, fmt.Errorf("read TITAN_OUTPUT: %w", err)
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() ||
		r.account != nil && info.Sys().(*syscall.Stat_t).Uid != r.account.ids.Uid {
		return nil, errNotOwnFile
	}
	data, err := io.ReadAll(io.LimitReader(file, maxOutputFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read TITAN_OUTPUT: %w", err)
	}
	if len(data) > maxOutputFileBytes {
		return nil, errOutputsTooLarge
	}
	return parseOutputs(string(data))
}

var (
	errNotOwnFile      = errors.New("TITAN_OUTPUT must be a plain file that the job wrote")
	errOutputsTooLarge = fmt.Errorf("the outputs in TITAN_OUTPUT are over the limit of %d KiB", spec.MaxValueBytes>>10)
)

// parseOutputs quotes no line in its errors, since a line may hold a secret.
func parseOutputs(text string) ([]string, error) {
	values := map[string]string{}
	number := 0
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		number++
		if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) == "" {
			continue
		}
		key, value, found := strings.Cut(line, "=")
		switch key = strings.TrimSpace(key); {
		case strings.Contains(line, "\x00"):
			return nil, fmt.Errorf("line %d of TITAN_OUTPUT holds a NUL byte; write the file as UTF-8", number)
		case !found || key == "":
			return nil, fmt.Errorf("line %d of TITAN_OUTPUT is not key=value; a value must be on one line", number)
		case strings.Contains(key, "."):
			return nil, fmt.Errorf("the key on line %d of TITAN_OUTPUT has a dot, so that no input could name it", number)
		}
		values[key] = value
	}
	var outputs []string
	size := 0
	for _, key := range slices.Sorted(maps.Keys(values)) {
		outputs = append(outputs, key+"="+values[key])
		size += len(key) + 1 + len(values[key])
	}
	if size > spec.MaxValueBytes {
		return nil, errOutputsTooLarge
	}
	return outputs, nil
}
