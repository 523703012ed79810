// Package backup reads and writes backup files. Format 1 is:
//
//	titan-backup 1\n   what it is, and the version of what follows
//	{...}\n            a Header, as JSON
//	...                the state, as a snapshot holds it
//	32 bytes           the SHA-256 of everything before them
//
// The checksum comes last so that a server can stream the file. The state names
// its own format, so this one stays as that rises, and an older CLI can still check
// the backups that it downloads.
package backup
