package store

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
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
}

type auditRow struct {
	seq          int64
	record, hash string
}

func auditColumns(a *auditRow) []any { return []any{&a.seq, &a.record, &a.hash} }

func chainHash(previous, record string) string {
	sum := sha256.Sum256([]byte(previous + record))
	return hex.EncodeToString(sum[:])
}

// Audit adds a record to the chain. It sets Seq and Time.
func (tx *Tx) Audit(record AuditRecord) error {
	last, err := one(tx.Reader, auditColumns, `SELECT seq, '', hash FROM audit ORDER BY seq DESC LIMIT 1`)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	record.Seq, record.Time = last.seq+1, time.UnixMilli(tx.now).UTC()
	text, err := codec.Marshal(record)
	if err != nil {
		return err
	}
	return tx.exec(`INSERT INTO audit (seq, record, hash) VALUES (?, ?, ?)`, record.Seq, string(text), chainHash(last.hash, string(text)))
}

// AuditLog returns the newest records whose kind starts with a prefix, oldest first.
// Unless before is zero, they precede that record.
func (r Reader) AuditLog(kind string, before int64, limit int) ([]AuditRecord, error) {
	records, err := list(r, func(a *AuditRecord) []any { return []any{asJSON{a}} }, `
		SELECT record FROM audit WHERE (? = 0 OR seq < ?) AND substr(record ->> 'kind', 1, ?) = ? ORDER BY seq DESC LIMIT ?`,
		before, before, len(kind), kind, limit)
	slices.Reverse(records)
	return records, err
}

// An AuditCheck is the result of verifying the chain.
type AuditCheck struct {
	// Records and Head describe the chain as far as it is intact.
	Records int64  `json:"records"`
	Head    string `json:"head"`
	// Problem is empty if all of it is.
	Problem string `json:"problem,omitzero"`
}

// VerifyAudit recomputes the chain. A chain cannot show that its end was cut off or
// that all of it was rewritten; an anchor, the head at some earlier time, can.
func (r Reader) VerifyAudit(anchor string) (check AuditCheck, err error) {
	for anchored := anchor == ""; ; {
		rows, err := list(r, auditColumns, `SELECT seq, record, hash FROM audit WHERE seq > ? ORDER BY seq LIMIT 1000`, check.Records)
		for _, row := range rows {
			if row.seq != check.Records+1 || row.hash != chainHash(check.Head, row.record) {
				check.Problem = fmt.Sprintf("record %d was changed or removed", check.Records+1)
				return check, nil
			}
			check.Records, check.Head, anchored = row.seq, row.hash, anchored || row.hash == anchor
		}
		if len(rows) == 0 {
			if !anchored {
				check.Problem = "the earlier head is not in the chain, so records were cut off or rewritten"
			}
			return check, err
		}
	}
}
