package artifact

import (
	"os"
	"path"
)

// openFolder keeps the folder of the last file open, since a Root would walk the whole
// path again for each.
type openFolder struct {
	top  *os.Root
	name string
	root *os.Root
}

func (o *openFolder) openFile(name string, flags int, mode os.FileMode) (*os.File, error) {
	if dir := path.Dir(name); o.root == nil || dir != o.name {
		o.close()
		root, err := o.top.OpenRoot(dir + "/.") // without the dot, a FIFO in its place would block
		if err != nil {
			return nil, err
		}
		o.name, o.root = dir, root
	}
	return o.root.OpenFile(path.Base(name), flags, mode)
}

func (o *openFolder) close() {
	if o.root != nil {
		_ = o.root.Close() // nothing was written through it
		o.root = nil
	}
}
