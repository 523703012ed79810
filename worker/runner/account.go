package runner

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/titan/titan/worker/workspace"
)

// account is another user that jobs run as. A nil one is the worker's own.
type account struct {
	name, home string
	ids        syscall.Credential
}

func findAccount(name string) (*account, error) {
	if name == "" {
		return nil, nil
	}
	lookup := user.Lookup
	if _, err := strconv.Atoi(name); err == nil {
		lookup = user.LookupId
	}
	found, err := lookup(name)
	if err != nil {
		return nil, fmt.Errorf("--user %s: %w", name, err)
	}
	if found.Uid == strconv.Itoa(os.Geteuid()) {
		return nil, nil
	}
	if os.Geteuid() != 0 {
		return nil, fmt.Errorf("--user %s: only a worker that runs as root can run jobs as another user", name)
	}
	groups, err := found.GroupIds()
	if err != nil {
		return nil, fmt.Errorf("--user %s: %w", name, err)
	}
	var ids []uint32
	for _, text := range slices.Concat([]string{found.Uid, found.Gid}, groups) {
		id, err := strconv.ParseInt(text, 10, 64) // nobody is -2 on macOS
		if err != nil {
			return nil, fmt.Errorf("--user %s: %w", name, err)
		}
		ids = append(ids, uint32(id))
	}
	return &account{found.Username, found.HomeDir, syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[2:]}}, nil
}

func (a *account) credential() *syscall.Credential {
	if a == nil {
		return nil
	}
	return &a.ids
}

// variables name the account, in place of those that name the worker's own.
func (a *account) variables() []string {
	if a == nil {
		return nil
	}
	return []string{"HOME=" + a.home, "USER=" + a.name, "LOGNAME=" + a.name}
}

func (a *account) owner() *workspace.Owner {
	if a == nil {
		return nil
	}
	return &workspace.Owner{UID: int(a.ids.Uid), GID: int(a.ids.Gid)}
}

func (a *account) chown(path string) error {
	if a == nil {
		return nil
	}
	return os.Lchown(path, int(a.ids.Uid), int(a.ids.Gid))
}

// allowThrough lets the account pass through the data folder and the given folders in
// it, without listing them. Those above are not ours to change, only to check.
func (a *account) allowThrough(dataDir string, inside ...string) error {
	if a == nil {
		return nil
	}
	for _, dir := range append(inside, dataDir) {
		info, err := os.Stat(dir)
		if err == nil {
			err = os.Chmod(dir, info.Mode()|0o011)
		}
		if err != nil {
			return err
		}
	}
	for dir := filepath.Dir(dataDir); dir != "/"; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err != nil || !a.mayEnter(info) {
			return errors.Join(err, fmt.Errorf("--user %s cannot reach the data folder, because it may not enter %s", a.name, dir))
		}
	}
	return nil
}

func (a *account) mayEnter(dir os.FileInfo) bool {
	switch stat := dir.Sys().(*syscall.Stat_t); {
	case stat.Uid == a.ids.Uid:
		return dir.Mode()&0o100 != 0
	case stat.Gid == a.ids.Gid || slices.Contains(a.ids.Groups, stat.Gid):
		return dir.Mode()&0o010 != 0
	}
	return dir.Mode()&0o001 != 0
}
