package runner

import (
	"errors"
	"os"
)

// as refuses for another account, since Go cannot give one thread its rights here, and
// as root the worker would follow a job's link to anything.
func (a *account) as(do func() error) error {
	if a != nil {
		return errors.New("a worker with --user can store artifacts only on Linux")
	}
	return do()
}

func (*account) openRoot(dir string) (*os.Root, error) { return os.OpenRoot(dir + "/") }
