package responses

import (
	"net/http"

	"github.com/chela-agent/chela/internal/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/wire"
)

type event struct {
	Type         string `json:"type"`
	Index        int    `json:"output_index"`
	SummaryIndex int    `json:"summary_index"`
	Delta        string `json:"delta"`
	Item         item   `json:"item"`
	Response     struct {
		Error      codec.Raw `json:"error"`
		Incomplete struct {
			Reason string `json:"reason"`
		} `json:"incomplete_details"`
		Usage struct {
			Input   int `json:"input_tokens"`
			Output  int `json:"output_tokens"`
			Details struct {
				Cached int `json:"cached_tokens"`
			} `json:"input_tokens_details"`
		} `json:"usage"`
	} `json:"response"`
}

type reply struct {
	wire.Draft
	calls map[int]*wire.OpenCall // by item
}

func (r *reply) read(resp *http.Response) error { return wire.Events(resp, r.event) }

func (r *reply) event(data []byte) error {
	e, err := wire.Decode[event](data)
	if err != nil {
		return err
	}
	call := r.calls[e.Index]
	switch e.Type {
	case "error":
		return r.Classify(0, nil, data)
	case "response.failed":
		return r.Classify(0, nil, e.Response.Error)
	case "response.output_text.delta", "response.refusal.delta":
		r.Say(e.Delta)
	case "response.reasoning_summary_part.added":
		if e.SummaryIndex > 0 {
			r.Think("\n\n")
		}
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		r.Think(e.Delta)
	case "response.function_call_arguments.delta":
		if call != nil {
			call.Args.WriteString(e.Delta)
		}
	case "response.output_item.added":
		switch e.Item.Type {
		case "reasoning":
			r.StartThought(llm.Thought{ID: e.Item.ID})
		case "function_call":
			r.calls[e.Index] = r.StartCall(e.Item.CallID, e.Item.Name)
		}
	case "response.output_item.done":
		switch {
		case e.Item.Type == "reasoning":
			r.Thought().Signature = e.Item.Encrypted
		case e.Item.Type == "function_call" && call == nil:
			r.StartCall(e.Item.CallID, e.Item.Name).Args.WriteString(e.Item.Arguments)
		case call != nil && call.Args.Len() == 0:
			call.Args.WriteString(e.Item.Arguments)
		}
	case "response.completed", "response.incomplete":
		u := e.Response.Usage
		r.Usage = llm.Usage{Input: u.Input - u.Details.Cached, Output: u.Output, CacheRead: u.Details.Cached}
		switch e.Response.Incomplete.Reason {
		case "":
			r.End = wire.Complete
		case "content_filter":
			r.End = wire.Filtered
		default:
			r.End = wire.OutOfTokens
		}
		return wire.ErrEndOfStream
	}
	return nil
}
