package turn

// HoldReply stops the model's words from being streamed, for whoever may yet change or
// cancel them.
func (t *Turn) HoldReply() {
	emit := t.Emit
	t.Emit = func(e Event) {
		if e.Kind != EventText && e.Kind != EventThought {
			emit(e)
		}
	}
}
