package gateway

import (
	"context"
	"fmt"

	"github.com/chela-agent/chela/internal/engine/command"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/llm/picture"
	"github.com/chela-agent/chela/internal/turn"
)

// accept makes a request durable, with its images scaled to what models take.
func (s *Server) accept(ctx context.Context, req *turn.Request) error {
	defer releaseRequest(ctx)
	lists := [][]llm.Image{req.Images}
	for _, m := range req.Seed {
		lists = append(lists, m.Images)
	}
	for _, images := range lists {
		for i, original := range images {
			var err error
			images[i], err = picture.Fit(ctx, original)
			if err != nil {
				return turn.Notice(fmt.Sprintf("An image cannot be read (%v). Send it as a smaller JPEG or PNG.", err))
			}
		}
	}
	// A command is answered before the inbox could find that the session is another person's.
	if command.Is(req.Text) {
		if err := s.Intake.Check(req); err != nil {
			return err
		}
		if err := s.Intake.Confine(s.db().Reader, &req.Authority); err != nil {
			return err
		}
	}
	return s.Intake.Submit(ctx, req)
}
