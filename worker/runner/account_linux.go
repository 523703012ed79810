package runner

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// as calls do with the account's rights to files, so that the kernel decides what a
// link or a hard link may lead to. Linux keeps those rights for each thread.
func (a *account) as(do func() error) error {
	if a == nil {
		return do()
	}
	own, err := unix.Getgroups()
	if err != nil {
		return err
	}
	groups := make([]int, len(a.ids.Groups))
	for i, id := range a.ids.Groups {
		groups[i] = int(id)
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer func() {
		if err := setFileRights(os.Geteuid(), os.Getegid(), own); err != nil {
			panic("a thread of the worker cannot get its own rights back: " + err.Error())
		}
	}()
	if err := setFileRights(int(a.ids.Uid), int(a.ids.Gid), groups); err != nil {
		return fmt.Errorf("take the rights of user %s: %w", a.name, err)
	}
	return do()
}

func setFileRights(uid, gid int, groups []int) error {
	if err := unix.Setgroups(groups); err != nil { // unlike that of package syscall, for this thread alone
		return err
	}
	// These report no failure, only the id from before, so a second call tells.
	_, _ = unix.Setfsgid(gid), unix.Setfsuid(uid)
	gotGID, _ := unix.SetfsgidRetGid(gid)
	gotUID, _ := unix.SetfsuidRetUid(uid)
	if gotGID != gid || gotUID != uid {
		return unix.EPERM
	}
	return nil
}

// openRoot is for use within as. A link through /proc/self would skip the folders above
// one that the worker has open, so the account must reach it by its real path too.
func (a *account) openRoot(dir string) (*os.Root, error) {
	root, err := os.OpenRoot(dir + "/")
	if err != nil || a == nil {
		return root, err
	}
	if err := checkRealPath(root); err != nil {
		return nil, errors.Join(err, root.Close())
	}
	return root, nil
}

func checkRealPath(root *os.Root) error {
	folder, err := root.Open(".")
	if err != nil {
		return err
	}
	defer folder.Close()
	path, err := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", folder.Fd()))
	if err == nil {
		_, err = os.Stat(path)
	}
	return err
}
