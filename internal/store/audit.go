package store

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/turn"
)

// An AuditRecord says who did what, and why it was allowed or refused.
type AuditRecord struct {
	Seq  int64     `json:"seq"`
	Time time.Time `json:"time"`
	// Kind is such as "tool.call", "tool.denied", "approval.asked" or "config.changed".
	Kind    string          `json:"kind"`
	Who     string          `json:"who"`
	Session turn.SessionKey `json:"session,omitzero"`
	What    string          `json:"what"`
	Why     string          `json:"why,omitzero"`
	// Erased says that What and Why went with their conversation.
	Erased bool `json:"erased,omitzero"`
}

// A chainRecord is a record as the chain's hash covers it. This is a stored format.
type chainRecord struct {
	AuditRecord
	// Digest stands for What and Why, which are then in an [auditDetail].
	Digest string `json:"digest,omitzero"`
	// Erases lists the earlier records whose text was erased.
	Erases []int64 `json:"erases,omitempty"`
	// Seal is the [auditSeal] of all earlier records.
	Seal string `json:"seal,omitzero"`
}

// An auditDetail is the part of a record that can be erased. The salt goes with it, so that
// the digest cannot be used to try guesses.
type auditDetail struct {
	Salt string `json:"salt"`
	What string `json:"what"`
	Why  string `json:"why,omitzero"`
}

type auditRow struct {
	seq                  int64
	record, hash, detail string
	conversation         turn.ConversationID
}

const selectAudit = `SELECT seq, record, hash, detail, conversation FROM audit `

func auditColumns(a *auditRow) []any {
	return []any{&a.seq, &a.record, &a.hash, &a.detail, &a.conversation}
}

func chainHash(previous, record string) string {
	sum := sha256.Sum256([]byte(previous + record))
	return hex.EncodeToString(sum[:])
}

// Audit adds a record to the chain. It sets Seq and Time. What a record of a session says is
// erased when the conversation is deleted that the session is working in.
func (tx *Tx) Audit(record AuditRecord) error {
	if record.Session == "" {
		return tx.chain(chainRecord{AuditRecord: record}, "")
	}
	detail, err := codec.Marshal(auditDetail{rand.Text(), record.What, record.Why})
	if err != nil {
		return err
	}
	record.What, record.Why = "", ""
	return tx.chain(chainRecord{AuditRecord: record, Digest: chainHash("", string(detail))}, string(detail))
}

func (tx *Tx) chain(record chainRecord, detail string) error {
	last, err := one(tx.Reader, auditColumns, `SELECT seq, '', hash, '', 0 FROM audit ORDER BY seq DESC LIMIT 1`)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	record.Seq, record.Time = last.seq+1, time.UnixMilli(tx.now).UTC()
	text, err := codec.Marshal(record)
	if err != nil {
		return err
	}
	return tx.exec(`
		INSERT INTO audit (seq, record, hash, detail, conversation) VALUES (?, ?, ?, ?, coalesce(
			(SELECT conversation FROM inbox WHERE session = ? AND finished_at IS NULL ORDER BY id LIMIT 1),
			(SELECT id FROM conversations WHERE session = ? ORDER BY generation DESC LIMIT 1), 0))`,
		record.Seq, string(text), chainHash(last.hash, string(text)), detail, record.Session, record.Session)
}

// AuditLog returns the newest records whose kind starts with a prefix, oldest first.
// Unless before is zero, they precede that record.
func (r Reader) AuditLog(kind string, before int64, limit int) (records []AuditRecord, err error) {
	rows, err := list(r, auditColumns, selectAudit+`WHERE (? = 0 OR seq < ?) AND substr(record ->> 'kind', 1, ?) = ? ORDER BY seq DESC LIMIT ?`,
		before, before, len(kind), kind, limit)
	for _, row := range slices.Backward(rows) {
		var c chainRecord
		err = errors.Join(err, codec.Unmarshal([]byte(row.record), &c))
		if c.Digest != "" {
			var d auditDetail
			err = errors.Join(err, codec.Unmarshal([]byte(cmp.Or(row.detail, "{}")), &d))
			c.What, c.Why, c.Erased = d.What, d.Why, row.detail == ""
		}
		records = append(records, c.AuditRecord)
	}
	return records, err
}

// eachAuditRow visits the chain in order, until visit returns false. previous is the hash
// that is stored with the row before. The record of a row that cannot be read is zero.
func (r Reader) eachAuditRow(visit func(row auditRow, c chainRecord, previous string) bool) error {
	for last := (auditRow{}); ; {
		rows, err := list(r, auditColumns, selectAudit+`WHERE seq > ? ORDER BY seq LIMIT 1000`, last.seq)
		if err != nil || len(rows) == 0 {
			return err
		}
		for _, row := range rows {
			var c chainRecord
			if codec.Unmarshal([]byte(row.record), &c) != nil {
				c = chainRecord{}
			}
			if !visit(row, c, last.hash) {
				return nil
			}
			last = row
		}
	}
}
