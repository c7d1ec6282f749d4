package chatgpt

import (
	"context"
	"errors"
	"fmt"
)

// Models returns the models that the plan offers, as "chatgpt/SLUG", in the service's
// order of preference. There is at least one.
func (a *Account) Models(ctx context.Context) ([]string, error) {
	token, err := a.Token(ctx, "")
	if err != nil {
		return nil, err
	}
	var catalog struct {
		Models []struct {
			Slug       string `json:"slug"`
			Visibility string `json:"visibility"`
		} `json:"models"`
	}
	if err := a.get(ctx, a.APIURL+"/models", token, &catalog); err != nil {
		return nil, fmt.Errorf("list the plan's models: %w; see %s", err, UsageURL)
	}
	var refs []string
	for _, m := range catalog.Models {
		if m.Visibility == "list" && m.Slug != "" {
			refs = append(refs, Provider+"/"+m.Slug)
		}
	}
	if len(refs) == 0 {
		return nil, errors.New("the plan offers apps no model; see " + UsageURL)
	}
	return refs, nil
}
