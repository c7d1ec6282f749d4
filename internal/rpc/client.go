package rpc

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/jsonrpc"
	"github.com/chela-agent/chela/internal/turn"
)

// StreamType is the Accept header that asks for events before the result: one
// JSON-RPC notification a line.
const StreamType = "application/x-ndjson"

// A Client calls a gateway.
type Client struct {
	URL, Token string
	HTTP       *http.Client
}

// Call runs the method on a gateway. A failure of the method is an [*Error].
func (m Method[Params, Result]) Call(ctx context.Context, c *Client, params Params) (Result, error) {
	return m.Stream(ctx, c, params, nil)
}

// Stream is Call with the method's events passed to observe, which may be nil.
func (m Method[Params, Result]) Stream(ctx context.Context, c *Client, params Params, observe func(turn.Event)) (result Result, err error) {
	raw, err := codec.Marshal(params)
	if err != nil {
		return result, err
	}
	body, err := c.post(ctx, jsonrpc.Request(codec.Raw("1"), m.Name, raw), observe != nil)
	if err != nil {
		return result, err
	}
	defer body.Close()
	for frames := jsontext.NewDecoder(body); ; {
		var f jsonrpc.Frame
		var event turn.Event
		switch err := json.UnmarshalDecode(frames, &f); {
		case err != nil:
			return result, fmt.Errorf("the gateway went away before it answered: %w", err)
		case f.Error != nil:
			return result, f.Error
		case f.Method == "":
			err := codec.Unmarshal(f.Result, &result)
			return result, err
		case observe != nil && codec.Unmarshal(f.Params, &event) == nil:
			observe(event)
		}
	}
}

func (c *Client) post(ctx context.Context, call *jsonrpc.Frame, stream bool) (io.ReadCloser, error) {
	data, err := codec.Marshal(call)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL+"/rpc", bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+c.Token)
	req.Header.Set("Content-Type", "application/json")
	if stream {
		req.Header.Set("Accept", StreamType)
	}
	resp, err := c.HTTP.Do(req)
	if err != nil {
		return nil, fmt.Errorf("reach the gateway: %w", err)
	}
	if resp.StatusCode != http.StatusOK {
		defer resp.Body.Close()
		text, _ := io.ReadAll(io.LimitReader(resp.Body, 1024))
		return nil, fmt.Errorf("the gateway answered %s: %s", resp.Status, bytes.TrimSpace(text))
	}
	return resp.Body, nil
}
