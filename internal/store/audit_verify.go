package store

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
)

// An auditSeal sums up the records that v0.1 wrote. Their hashes cover their text itself, so
// one that is erased can no longer be checked against its hash, and no longer ties the chain
// to the records before it. The seal does both: it covers each record's hash, and all of the
// record that is never erased.
type auditSeal string

func (s *auditSeal) add(row auditRow, c chainRecord) {
	kept := fmt.Sprintf("%s %d %d %q %q %q", row.hash, c.Seq, c.Time.UnixMilli(), c.Kind, c.Who, c.Session)
	*s = auditSeal(chainHash(string(*s), kept))
}

// sealAudit adds the seal, as part of the migration after which records can be erased.
func (tx *Tx) sealAudit() error {
	var seal auditSeal
	err := tx.eachAuditRow(func(row auditRow, c chainRecord, _ string) bool {
		seal.add(row, c)
		return true
	})
	if err != nil || seal == "" {
		return err
	}
	return tx.chain(chainRecord{AuditRecord: AuditRecord{Kind: "audit.sealed", Who: "chela", What: "all earlier records"}, Seal: string(seal)}, "")
}

// intact reports whether a row is as it was written, and so has not been erased either.
func (row auditRow) intact(c chainRecord, previous string) bool {
	return row.hash == chainHash(previous, row.record) && (c.Digest == "" || c.Digest == chainHash("", row.detail))
}

// An AuditCheck is the result of verifying the chain.
type AuditCheck struct {
	// Records and Head describe the chain as far as it is intact.
	Records int64  `json:"records"`
	Head    string `json:"head"`
	// Erased counts the records whose text went with their conversation.
	Erased int64 `json:"erased,omitzero"`
	// Unanchored counts the first records, for which the given head no longer vouches: it is
	// from v0.1, and the last of them has been erased since. Any newer head vouches for all.
	Unanchored int64 `json:"unanchored,omitzero"`
	// Problem is empty if all of it is.
	Problem string `json:"problem,omitzero"`
}

// VerifyAudit recomputes the chain. A chain cannot show that its end was cut off or
// that all of it was rewritten; an anchor, the head at some earlier time, can.
func (r Reader) VerifyAudit(anchor string) (AuditCheck, error) {
	v := verifier{anchor: anchor, anchored: anchor == "", unexplained: map[int64]bool{}}
	if err := r.eachAuditRow(v.visit); err != nil || v.Problem != "" {
		return v.AuditCheck, err
	}
	switch {
	case len(v.unexplained) > 0:
		v.Problem = fmt.Sprintf("the text of record %d is gone, and no deletion accounts for that", slices.Min(slices.Collect(maps.Keys(v.unexplained))))
	case !v.sealed && v.unlinked > 0:
		v.Problem = fmt.Sprintf("record %d was changed or removed", v.unlinked)
	case !v.anchored:
		v.Problem = "the earlier head is not in the chain, so records were cut off or rewritten"
	}
	return v.AuditCheck, nil
}

type verifier struct {
	AuditCheck
	anchor           string
	anchored, sealed bool
	seal             auditSeal
	// unlinked is the last erased record that only the seal vouches for.
	unlinked int64
	// unexplained holds the erased records that no later one has owned up to yet.
	unexplained map[int64]bool
}

func (v *verifier) visit(row auditRow, c chainRecord, previous string) bool {
	erasedDetail := c.Digest != "" && row.detail == "" && row.hash == chainHash(previous, row.record)
	erasedRecord := !v.sealed && c.Erased && row.record == erasedForm(c)
	switch {
	case row.seq != v.Records+1 || !erasedDetail && !erasedRecord && !row.intact(c, previous):
		v.Problem = fmt.Sprintf("record %d was changed or removed", v.Records+1)
		return false
	case c.Seal != "" && (v.sealed || c.Seal != string(v.seal)):
		v.Problem = fmt.Sprintf("a record before %d was changed", row.seq)
		return false
	case erasedRecord:
		v.unlinked = row.seq
	}
	if erasedDetail || erasedRecord {
		v.Erased++
		v.unexplained[row.seq] = true
	}
	for _, seq := range c.Erases {
		delete(v.unexplained, seq)
	}
	v.sealed = v.sealed || c.Seal != ""
	if !v.sealed {
		v.seal.add(row, c)
	}
	if row.hash == v.anchor && !v.sealed {
		v.Unanchored = v.unlinked
	}
	v.Records, v.Head, v.anchored = row.seq, row.hash, v.anchored || row.hash == v.anchor
	return true
}

// erasedForm returns what is left of a record that v0.1 wrote.
func erasedForm(c chainRecord) string {
	// A record that was read can be written.
	text, _ := codec.Marshal(AuditRecord{Seq: c.Seq, Time: c.Time.Truncate(time.Millisecond), Kind: c.Kind, Who: c.Who, Session: c.Session, Erased: true})
	return string(text)
}
