package workflow

// Names lists the workflows of an agent.
func (r *Runner) Names(agent string) (names []string) {
	for _, w := range r.shelf(agent).workflows {
		names = append(names, w.Name)
	}
	return names
}
