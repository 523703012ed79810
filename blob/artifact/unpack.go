package artifact

import (
	"io"
	"os"
	"syscall"
)

// Unpack writes a manifest's entries into an empty folder that nobody else writes to.
// After an error the caller removes what is there.
func (m Manifest) Unpack(root *os.Root, content Content) error {
	if err := m.Check(); err != nil {
		return err
	}
	folder, previous := openFolder{top: root}, ""
	defer folder.close()
	// Nothing may exist already: a disk that ignores case can take two names for one.
	return m.Split(content, func(e *Entry) (io.WriteCloser, error) {
		for name := range newFolders(previous, e.Path) {
			if err := root.Mkdir(name, 0o755); err != nil {
				return nil, err
			}
		}
		switch previous = e.Path; e.Kind {
		case Folder:
			return nil, root.Mkdir(e.Path, 0o755)
		case Link:
			return nil, root.Symlink(e.Target, e.Path)
		}
		// With O_NONBLOCK, package os spares four calls to set and clear that.
		return folder.openFile(e.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, e.Mode())
	})
}

// Mode returns the permissions that an entry is unpacked with, before the umask.
func (e *Entry) Mode() os.FileMode {
	if e.Kind == File {
		return 0o644
	}
	return 0o755
}
