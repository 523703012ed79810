package disk

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// inode is a node as the kernel knows it, for the length of one mount.
type inode struct {
	fs.Inode
	device *device
	node   *node
}

var _ interface {
	fs.NodeLookuper
	fs.NodeGetattrer
	fs.NodeSetattrer
	fs.NodeReaddirer
	fs.NodeMkdirer
	fs.NodeCreater
	fs.NodeUnlinker
	fs.NodeRmdirer
	fs.NodeRenamer
	fs.NodeOpener
	fs.NodeReader
	fs.NodeWriter
	fs.NodeFsyncer
} = (*inode)(nil)

func (i *inode) lock() (unlock func()) {
	i.device.mu.Lock()
	return i.device.mu.Unlock
}

func describe(n *node, out *fuse.Attr) {
	out.Ino, out.Mode, out.Size, out.Nlink = n.id, n.mode, uint64(len(n.data)), 1
}

func (i *inode) child(ctx context.Context, n *node, out *fuse.EntryOut) *fs.Inode {
	describe(n, &out.Attr)
	return i.NewInode(ctx, &inode{device: i.device, node: n}, fs.StableAttr{Mode: n.mode, Ino: n.id})
}

func (i *inode) Lookup(ctx context.Context, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	defer i.lock()()
	n := i.node.names[name]
	if n == nil {
		return nil, syscall.ENOENT
	}
	return i.child(ctx, n, out), 0
}

func (i *inode) Getattr(_ context.Context, _ fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	defer i.lock()()
	describe(i.node, &out.Attr)
	return 0
}

// Setattr changes only the length.
func (i *inode) Setattr(_ context.Context, _ fs.FileHandle, in *fuse.SetAttrIn, out *fuse.AttrOut) syscall.Errno {
	defer i.lock()()
	if length, ok := in.GetSize(); ok {
		if errno := i.device.admit(i.node, false); errno != 0 {
			return errno
		}
		i.node.write(write{offset: int(length)})
	}
	describe(i.node, &out.Attr)
	return 0
}

func (i *inode) Readdir(context.Context) (fs.DirStream, syscall.Errno) {
	defer i.lock()()
	var entries []fuse.DirEntry
	for _, name := range slices.Sorted(maps.Keys(i.node.names)) {
		n := i.node.names[name]
		entries = append(entries, fuse.DirEntry{Name: name, Ino: n.id, Mode: n.mode})
	}
	return fs.NewListDirStream(entries), 0
}

func (i *inode) add(ctx context.Context, name string, mode uint32, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	defer i.lock()()
	needsBlock := mode&syscall.S_IFDIR != 0 || i.device.condition.CopyOnWrite
	if errno := i.device.admit(i.node, needsBlock); errno != 0 {
		return nil, errno
	}
	n := i.device.newNode(name, mode)
	i.node.rename(map[string]*node{name: n})
	return i.child(ctx, n, out), 0
}

func (i *inode) Mkdir(ctx context.Context, name string, mode uint32, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return i.add(ctx, name, mode|syscall.S_IFDIR, out)
}

func (i *inode) Create(ctx context.Context, name string, _, mode uint32, out *fuse.EntryOut) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	created, errno := i.add(ctx, name, mode|syscall.S_IFREG, out)
	return created, nil, fuse.FOPEN_KEEP_CACHE, errno
}

func (i *inode) Unlink(_ context.Context, name string) syscall.Errno {
	return i.change(name, func(*node) map[string]*node { return map[string]*node{name: nil} })
}

func (i *inode) Rmdir(ctx context.Context, name string) syscall.Errno { return i.Unlink(ctx, name) }

// Rename works within one folder.
func (i *inode) Rename(_ context.Context, name string, to fs.InodeEmbedder, newName string, _ uint32) syscall.Errno {
	if to.(*inode).node != i.node {
		return syscall.EXDEV
	}
	return i.change(newName, func(folder *node) map[string]*node {
		return map[string]*node{name: nil, newName: folder.names[name]}
	})
}

// change alters a folder's names in a way that does away with the one replaced.
func (i *inode) change(replaced string, names func(folder *node) map[string]*node) syscall.Errno {
	defer i.lock()()
	if n := i.node.names[replaced]; n != nil && len(n.names) > 0 {
		return syscall.ENOTEMPTY
	}
	errno := i.device.admit(i.node, false)
	if errno == 0 {
		i.node.rename(names(i.node))
	}
	return errno
}

// Open lets the kernel keep its cache from one process to the next, as it does
// for a real disk.
func (*inode) Open(context.Context, uint32) (fs.FileHandle, uint32, syscall.Errno) {
	return nil, fuse.FOPEN_KEEP_CACHE, 0
}

func (i *inode) Read(_ context.Context, _ fs.FileHandle, into []byte, offset int64) (fuse.ReadResult, syscall.Errno) {
	defer i.lock()()
	data := i.node.data
	return fuse.ReadResultData(into[:copy(into, data[min(int(offset), len(data)):])]), 0
}

func (i *inode) Write(_ context.Context, _ fs.FileHandle, data []byte, offset int64) (uint32, syscall.Errno) {
	defer i.lock()()
	w := write{offset: int(offset), data: bytes.Clone(data)}
	if errno := i.device.admit(i.node, i.device.condition.CopyOnWrite || i.node.needsBlock(w)); errno != 0 {
		return 0, errno
	}
	i.node.write(w)
	return uint32(len(data)), 0
}

func (i *inode) Fsync(context.Context, fs.FileHandle, uint32) syscall.Errno {
	return i.device.sync(i.node)
}
