package store

import (
	"fmt"
)

// handoverPrefix starts the keys of the notes that outboxes leave.
const handoverPrefix = "outbox handover "

// A handover is what an outbox leaves when it closes in order. Without one, the next must
// take it that the first reply of every chat may have been sent.
type handover struct {
	Closed bool `json:"closed"`
	// Doubtful holds the chats whose next chunk may have arrived.
	Doubtful []string `json:"doubtful"`
}

func handoverOf(service, account string) State[handover] {
	return State[handover](fmt.Sprintf("%s%q %q", handoverPrefix, service, account))
}

// OpenOutbox returns the chats of an account whose next chunk may have arrived already.
func (tx *Tx) OpenOutbox(service, account string) (doubtful []string, err error) {
	left, err := handoverOf(service, account).Get(tx.Reader)
	if err != nil {
		return nil, err
	}
	if left.Closed {
		return left.Doubtful, handoverOf(service, account).Set(tx, handover{})
	}
	first, err := tx.FirstDeliveries()
	for _, d := range first {
		if d.InFlight && d.To.Channel == service && d.To.Account == account {
			doubtful = append(doubtful, d.To.Chat)
		}
	}
	return doubtful, err
}

// CloseOutbox records that nothing is sent for an account until [Tx.OpenOutbox], and in
// which chats the next chunk may have arrived.
func (tx *Tx) CloseOutbox(service, account string, doubtful []string) error {
	return handoverOf(service, account).Set(tx, handover{Closed: true, Doubtful: doubtful})
}

// forgetHandovers is for a copy of the database, whose original went on sending.
func (tx *Tx) forgetHandovers() error {
	return tx.exec(`DELETE FROM state WHERE instr(key, ?) = 1`, handoverPrefix)
}
