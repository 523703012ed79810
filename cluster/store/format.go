package store

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Format returns the format of the folder's cluster, as far as it has been told.
// A release that does not support it refuses to open the folder.
func (f *Folder) Format() int { return int(f.format.Load()) }

// SetFormat records the format, durably.
func (f *Folder) SetFormat(format int) error {
	f.identityMu.Lock()
	defer f.identityMu.Unlock()
	if format == f.Format() {
		return nil
	}
	data := filepath.Join(f.dir, dataName)
	err := prepareFormat(data, format)
	if err == nil {
		err = commitFormat(data)
	}
	if err != nil {
		return fmt.Errorf("save the folder's format: %w", err)
	}
	f.format.Store(int64(format))
	return nil
}

func readFormat(data string) (int, error) {
	text, err := os.ReadFile(filepath.Join(data, formatName))
	if err != nil {
		return 0, err
	}
	format, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || format < 1 {
		return 0, fmt.Errorf("%s/%s holds no version", dataName, formatName)
	}
	return format, nil
}

// prepareFormat writes the file beside its place, and commitFormat moves it there.
func prepareFormat(data string, format int) error {
	pending := filepath.Join(data, formatName+".new")
	if err := os.WriteFile(pending, []byte(strconv.Itoa(format)+"\n"), 0o600); err != nil {
		return err
	}
	return syncPath(pending)
}

func commitFormat(data string) error {
	if err := os.Rename(filepath.Join(data, formatName+".new"), filepath.Join(data, formatName)); err != nil {
		return err
	}
	return syncPath(data)
}
