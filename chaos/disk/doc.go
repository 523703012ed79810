// Package disk is a file system that fails on request, for programs that know
// nothing of it. It is served over FUSE, from memory.
//
// It promises only what POSIX does. A write lasts once its file is synced, and a
// new, renamed or removed name once its folder is. When the power is cut, any
// part of the rest may last, sector by sector.
//
// A failed sync behaves as on Linux: the writes that it covered are never tried
// again, yet the kernel goes on serving them from its cache.
package disk
