package nodes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/machine/wire"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// These keep a capture within a frame.
const maxVideoSeconds, pictureWidth = 60, 1600

func (s *Tools) planCapture(t *turn.Turn, args toolArgs) (*plan, error) {
	if args.Seconds > maxVideoSeconds {
		return nil, fmt.Errorf("a video lasts at most %d seconds", maxVideoSeconds)
	}
	params := wire.CaptureParams{MaxWidth: pictureWidth}
	picture, video, subject := wire.Snapshot, wire.Record, "of the screen"
	if args.action() == "camera" {
		params.Facing = strings.ToLower(args.Facing)
		if !slices.Contains([]string{"", "front", "back"}, params.Facing) {
			return nil, errors.New("facing is front or back")
		}
		picture, video, subject = wire.Photo, wire.Clip, strings.TrimSpace("with the "+params.Facing)+" camera"
	}
	command, verb := picture, "take a picture"
	if args.Seconds > 0 {
		command, verb = video, fmt.Sprintf("record %g seconds of silent video", args.Seconds)
		params = wire.CaptureParams{Facing: params.Facing, Format: "mp4", DurationMs: int64(args.Seconds * 1000), Audio: new(false)}
	}
	p, err := s.newPlan(t, args.Node, command, args.Timeout)
	if err != nil {
		return nil, err
	}
	p.Timeout += time.Duration(params.DurationMs) * time.Millisecond
	p.Params, p.action = params, fmt.Sprintf("%s %s of %s", verb, subject, p.where())
	p.present = func(ctx context.Context, payload []byte) (string, error) {
		var c wire.Capture
		if err := p.decode(payload, &c); err != nil {
			return "", err
		}
		return s.keepCapture(ctx, t, args.action(), c, args.Send)
	}
	return p, nil
}

// keepCapture saves a picture or a video, and shows the model a picture. The node has no say in the name.
func (s *Tools) keepCapture(ctx context.Context, t *turn.Turn, kind string, c wire.Capture, send bool) (string, error) {
	image, notImage := llm.NewImage(c.Data)
	ending := "mp4"
	switch {
	case notImage == nil:
		ending = strings.NewReplacer("image/jpeg", "jpg", "image/", "").Replace(image.MIME)
	case len(c.Data) == 0 || !strings.EqualFold(c.Format, ending):
		return "", errors.New("the node has sent neither a picture nor a video")
	}
	name := fmt.Sprintf("%s-%s.%s", kind, time.Now().In(s.registry.Env.Zone).Format("20060102-150405"), ending)
	told, err := s.save(ctx, t, name, c.Data, send)
	if notImage == nil {
		err = errors.Join(err, tool.Attach(ctx, image))
	}
	return told, err
}
