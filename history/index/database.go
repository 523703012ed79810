package index

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"net/url"
	"os"
	"path/filepath"

	"github.com/vmihailenco/msgpack/v5"
	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/titan/titan/blob"
)

// errDamaged calls for a new database.
var errDamaged = errors.New("the index is damaged")

// version changes with the schema, with the terms, and with what the rows hold. A database
// of another is built anew.
const version = 1

// With the lock held for good, SQLite keeps the log's index on the heap and maps no file,
// so damage to a file is an error and never a signal. In WAL mode a power loss costs the
// last transactions and nothing else, and those are worked out again.
const settings = `
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA journal_size_limit = 4194304;
PRAGMA cache_size = -8192;
PRAGMA temp_store = MEMORY;
PRAGMA secure_delete = FAST;
`

const schema = `
CREATE TABLE segments (number INTEGER PRIMARY KEY, hash BLOB NOT NULL, gone BLOB);
CREATE TABLE runs (
	number INTEGER PRIMARY KEY, segment INTEGER NOT NULL, position INTEGER NOT NULL,
	workflow TEXT, began INTEGER NOT NULL, record BLOB NOT NULL, totals BLOB);
CREATE INDEX runs_by_segment ON runs (segment, position);
CREATE INDEX runs_by_workflow ON runs (workflow, began) WHERE workflow IS NOT NULL;
CREATE VIRTUAL TABLE runs_terms USING fts5 (terms, content = '', contentless_delete = 1, detail = none, tokenize = ascii);
CREATE TABLE totals (workflow TEXT NOT NULL, span INTEGER NOT NULL, start INTEGER NOT NULL, totals BLOB, UNIQUE (workflow, span, start));
CREATE TABLE audit (number INTEGER PRIMARY KEY, segment INTEGER NOT NULL, record BLOB NOT NULL);
CREATE INDEX audit_by_segment ON audit (segment);
CREATE VIRTUAL TABLE audit_terms USING fts5 (terms, content = '', contentless_delete = 1, detail = none, tokenize = ascii);
CREATE TABLE firings (
	schedule TEXT NOT NULL, serial INTEGER NOT NULL, number INTEGER NOT NULL, segment INTEGER NOT NULL, record BLOB NOT NULL,
	UNIQUE (schedule, serial, number));
CREATE INDEX firings_by_segment ON firings (segment);
`

// database is one connection, for one goroutine.
type database struct {
	path       string
	file       os.FileInfo
	pool       *sql.DB
	conn       *sql.Conn
	statements map[string]*sql.Stmt
	// segments mirrors the table of that name.
	segments map[uint64]indexed
}

// indexed is a segment as the database has it.
type indexed struct {
	hash blob.Hash
	gone []byte
}

// statement is the context of all but the check. None takes long, and one that could be
// cancelled would cost a goroutine.
var statement = context.Background()

// open opens or creates the database, and reads every page of it.
func open(ctx context.Context, dir string) (_ *database, err error) {
	db := &database{statements: map[string]*sql.Stmt{}, segments: map[uint64]indexed{}}
	if db.path, err = filepath.Abs(filepath.Join(dir, "index.db")); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if db.pool, err = sql.Open("sqlite", (&url.URL{Scheme: "file", Path: db.path}).String()); err != nil {
		return nil, err
	}
	if err := db.prepare(ctx); err != nil {
		db.close()
		return nil, classify(err)
	}
	return db, nil
}

func (db *database) prepare(ctx context.Context) (err error) {
	if db.conn, err = db.pool.Conn(ctx); err != nil {
		return err
	}
	if _, err := db.conn.ExecContext(ctx, settings); err != nil {
		return err
	}
	var found int
	if err := db.conn.QueryRowContext(ctx, "PRAGMA user_version").Scan(&found); err != nil {
		return err
	}
	verdict := "ok"
	switch found {
	case 0:
		_, err = db.conn.ExecContext(ctx, fmt.Sprintf("BEGIN; %s PRAGMA user_version = %d; COMMIT;", schema, version))
	case version:
		err = db.conn.QueryRowContext(ctx, "PRAGMA integrity_check(1)").Scan(&verdict)
	default:
		verdict = fmt.Sprint("it has the version ", found)
	}
	if err != nil {
		return err
	}
	if verdict != "ok" {
		return fmt.Errorf("%w: %s", errDamaged, verdict)
	}
	if db.file, err = os.Stat(db.path); err != nil {
		return err
	}
	var number uint64
	var hash, gone []byte
	return db.each("SELECT number, hash, gone FROM segments", nil, []any{&number, &hash, &gone}, func() (bool, error) {
		known := indexed{gone: gone}
		copy(known.hash[:], hash)
		db.segments[number] = known
		return true, nil
	})
}

// checkFile notices a file that was deleted or replaced while it was open.
func (db *database) checkFile() error {
	if now, err := os.Stat(db.path); err != nil || !os.SameFile(now, db.file) {
		return fmt.Errorf("%w: its file was deleted", errDamaged)
	}
	return nil
}

// close ignores errors, since the next open checks all that was written.
func (db *database) close() {
	for _, prepared := range db.statements {
		_ = prepared.Close()
	}
	if db.conn != nil {
		_ = db.conn.Close()
	}
	_ = db.pool.Close()
}

// classify marks the errors of SQLite that a new database may mend.
func classify(err error) error {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		switch failure.Code() & 0xff {
		case codes.SQLITE_FULL, codes.SQLITE_INTERRUPT, codes.SQLITE_NOMEM, codes.SQLITE_BUSY, codes.SQLITE_TOOBIG:
		default:
			return fmt.Errorf("%w: %w", errDamaged, err)
		}
	}
	return err
}

func (db *database) prepared(text string) (prepared *sql.Stmt, err error) {
	if prepared = db.statements[text]; prepared == nil {
		if prepared, err = db.conn.PrepareContext(statement, text); err == nil {
			db.statements[text] = prepared
		}
	}
	return prepared, err
}

func (db *database) exec(text string, args ...any) error {
	prepared, err := db.prepared(text)
	if err == nil {
		_, err = prepared.Exec(args...)
	}
	return classify(err)
}

// each scans one row after another into columns, for as long as visit wants more.
func (db *database) each(text string, args, columns []any, visit func() (more bool, err error)) error {
	prepared, err := db.prepared(text)
	if err != nil {
		return classify(err)
	}
	rows, err := prepared.Query(args...)
	if err != nil {
		return classify(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return fmt.Errorf("%w: %w", errDamaged, err)
		}
		if more, err := visit(); !more || err != nil {
			return err
		}
	}
	return classify(rows.Err())
}

func (db *database) transaction(change func() error) error {
	err := db.exec("BEGIN")
	if err == nil {
		err = change()
	}
	if err == nil {
		err = db.exec("COMMIT")
	}
	if err != nil {
		_ = db.exec("ROLLBACK") // SQLite may have done so itself
	}
	return err
}

// seal adds a checksum, since SQLite checks only the structure of its pages.
func seal(value any) []byte {
	data, err := msgpack.Marshal(value)
	if err != nil {
		panic("index: encode: " + err.Error())
	}
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func unseal(sealed []byte, value any) error {
	end := len(sealed) - 4
	if end < 0 || crc32.ChecksumIEEE(sealed[:end]) != binary.LittleEndian.Uint32(sealed[end:]) || msgpack.Unmarshal(sealed[:end], value) != nil {
		return fmt.Errorf("%w: a row fails its checksum", errDamaged)
	}
	return nil
}
