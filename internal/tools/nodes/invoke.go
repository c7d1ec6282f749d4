package nodes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/machine/wire"
	"github.com/chela-agent/chela/internal/tools/gate"
	"github.com/chela-agent/chela/internal/tools/handover"
	"github.com/chela-agent/chela/internal/turn"
)

// A rawObject is the parameters of a command that only the node knows.
type rawObject = map[string]codec.Raw

// harmless are the commands that change nothing and show nothing private.
var harmless = []string{"system.which", "camera.list", "device.info", "device.status", "device.permissions", "device.health"}

// maxPayloadBytes is what the gate gives a program of one result.
const maxPayloadBytes = 1 << 20

// planInvoke plans any command by its name. It asks no less than the command's own action would.
func (s *Tools) planInvoke(t *turn.Turn, args toolArgs) (*plan, error) {
	command := strings.TrimSpace(args.Command)
	switch {
	case command == "":
		return nil, errors.New("give the command; describe lists those of a node")
	case strings.HasPrefix(strings.ToLower(command), wire.Run):
		return nil, errors.New("a shell command is not invoked by name; use the action run, or exec with node")
	}
	p, err := s.newPlan(t, args.Node, command, args.Timeout)
	if err != nil {
		return nil, err
	}
	params, err := codec.Marshal(args.Params)
	if err != nil {
		return nil, err
	}
	p.Params, p.action = codec.Raw(params), fmt.Sprintf("have %s carry out %s with %s", p.where(), command, params)
	switch {
	case command == wire.Locate && len(args.Params) == 0:
		p.action = "get the location of " + p.where()
	case slices.Contains(harmless, command):
		p.asks = never
	case command == wire.Fetch, command == wire.List:
		if err = needTool(t, "read", "reading a node's files"); p.node.Policy != nil {
			p.asks = never
		}
	case command == wire.Notify:
		p.asks, p.grant, p.lasting = afterOutsideText, "notify", "showed a notification"
	default:
		p.lasting = "used " + command
	}
	p.present = func(ctx context.Context, payload []byte) (string, error) {
		if gate.ForProgram(ctx) {
			return s.forProgram(ctx, t, payload)
		}
		return s.forModel(ctx, t, payload, args.Send)
	}
	return p, err
}

// forProgram returns JSON: the payload, or the name of a file that has one which is too large.
func (s *Tools) forProgram(ctx context.Context, t *turn.Turn, payload []byte) (string, error) {
	if len(payload) <= maxPayloadBytes {
		return string(payload), nil
	}
	name, _, err := s.files.Give(ctx, t, handover.File{Path: "downloads/payload.json", Data: payload, Reuse: true, Keep: true})
	if err != nil {
		return "", err
	}
	note, err := codec.Marshal(struct {
		Name string `json:"savedAs"`
	}{name})
	return string(note), err
}

// forModel keeps the pictures of a payload out of its text.
func (s *Tools) forModel(ctx context.Context, t *turn.Turn, payload []byte, send bool) (string, error) {
	var media struct {
		wire.Capture
		Photos []wire.Capture `json:"photos"`
	}
	if isMedia := codec.Unmarshal(payload, &media) == nil && (media.Format != "" && len(media.Data) > 0 || len(media.Photos) > 0); !isMedia {
		return string(payload), nil
	}
	if len(media.Photos) == 0 {
		media.Photos = []wire.Capture{media.Capture}
	}
	var lines []string
	var failed error
	for i, c := range media.Photos {
		if i == maxPhotos {
			lines = append(lines, fmt.Sprintf("%d more were not kept; ask for at most %d.", len(media.Photos)-i, maxPhotos))
			break
		}
		told, err := s.keepCapture(ctx, t, "photo", c, send)
		lines, failed = append(lines, told), cmp.Or(failed, err)
	}
	return strings.Join(lines, "\n"), failed
}

// maxPhotos is how many pictures one result shows.
const maxPhotos = 10
