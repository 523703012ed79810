// Package backup reads and writes backup files. Format 1 is:
//
//	titan-backup 1\n   what it is, and the version of what follows
//	{...}\n            a Header, as JSON
//	...                the state, as a snapshot holds it
//	32 bytes           the SHA-256 of everything before them
//
// Format 2 has stored files between its first line and the header:
//
//	KEY SIZE\n...      a blob and its bytes, for each blob
//	\n
//
// The checksum comes last so that a server can stream the file. The blobs come first
// so that it can choose the state once it has them. The state names its own format, so
// a backup without blobs is always in format 1, which an older CLI can check.
package backup
