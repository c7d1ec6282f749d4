package signal

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/jsonrpc"
	"github.com/chela-agent/chela/internal/chat"
)

// params are those of all the methods that the bot calls.
type params struct {
	Account   string   `json:"account,omitzero"`
	Recipient []string `json:"recipient,omitzero"`
	GroupID   string   `json:"groupId,omitzero"`

	Message        string   `json:"message,omitzero"`
	TextStyle      []string `json:"textStyle,omitzero"`
	Attachments    []string `json:"attachments,omitzero"`
	VoiceNote      bool     `json:"voiceNote,omitzero"`
	QuoteTimestamp int64    `json:"quoteTimestamp,omitzero"`
	QuoteAuthor    string   `json:"quoteAuthor,omitzero"`
	EditTimestamp  int64    `json:"editTimestamp,omitzero"`

	TargetTimestamp int64  `json:"targetTimestamp,omitzero"`
	TargetAuthor    string `json:"targetAuthor,omitzero"`
	Emoji           string `json:"emoji,omitzero"`
	Remove          bool   `json:"remove,omitzero"`

	ID string `json:"id,omitzero"`
}

// timeout returns how long a call with these parameters may take.
func (p params) timeout() time.Duration {
	if len(p.Attachments) > 0 || p.ID != "" {
		return fileTimeout
	}
	return callTimeout
}

func encodeCall(id int64, method string, p params) ([]byte, error) {
	return codec.Marshal(struct {
		Version string `json:"jsonrpc"`
		ID      int64  `json:"id"`
		Method  string `json:"method"`
		Params  params `json:"params"`
	}{jsonrpc.Version, id, method, p})
}

func callID(f *jsonrpc.Frame) int64 {
	id, _ := strconv.ParseInt(string(f.ID), 10, 64) // No call has the id zero.
	return id
}

// sent is what signal-cli says of a message that it has tried to send.
type sent struct {
	Timestamp int64     `json:"timestamp"`
	Results   []outcome `json:"results"`
}

// An outcome is how sending went for one recipient.
type outcome struct {
	Type       string `json:"type"`
	RetryAfter int    `json:"retryAfterSeconds"`
}

// The codes are signal-cli's own.
const userError, untrustedKey, rateLimited = -1, -4, -5

func decodeAnswer(answer *jsonrpc.Frame, result any) error {
	switch {
	case answer.Error != nil:
		return classify(answer.Error)
	case result == nil:
		return nil
	}
	return codec.Unmarshal(answer.Result, result)
}

// classify says whether a call that signal-cli has failed can have taken effect.
func classify(failure *jsonrpc.Error) error {
	err := fmt.Errorf("signal-cli: %w", failure)
	var data struct {
		Response sent `json:"response"`
	}
	_ = codec.Unmarshal(failure.Data, &data) // Only a failure to send has data.
	outcomes := data.Response.Results
	had := func(kind string) bool {
		return slices.ContainsFunc(outcomes, func(o outcome) bool { return o.Type == kind })
	}
	switch {
	case failure.Code == rateLimited, had("RATE_LIMIT_FAILURE"):
		retry := &chat.RetryError{Err: err}
		for _, o := range outcomes {
			retry.After = max(retry.After, time.Duration(o.RetryAfter)*time.Second)
		}
		return retry
	case had("NETWORK_FAILURE"):
		// This comes as the user's error, although it passes.
		return fmt.Errorf("%w: Signal cannot be reached", err)
	case failure.Code == untrustedKey:
		return &chat.RetryError{After: 5 * time.Minute, Err: fmt.Errorf("%w; %s", err, trustFix)}
	case failure.Code == jsonrpc.InvalidParams && failure.Message == "Specified account does not exist":
		// Replies wait until the number has been linked again.
		return &chat.RetryError{After: 5 * time.Minute, Err: fmt.Errorf("%w; link the number there, or correct channels.signal.account", err)}
	case failure.Code == userError, failure.Code == jsonrpc.InvalidParams, failure.Code == jsonrpc.MethodNotFound, failure.Code == jsonrpc.InvalidRequest:
		return &chat.PermanentError{Err: err}
	}
	return err
}

const trustFix = "a safety number has changed: see \"A new safety number\" in docs/channels/signal.md"

func lacksMethod(err error) bool {
	failure, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && failure.Code == jsonrpc.MethodNotFound
}
