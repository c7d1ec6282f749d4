package sandbox

// WithABI makes s behave as on a kernel with an older Landlock.
func (s *Sandbox) WithABI(abi int) *Sandbox {
	s.maxABI = abi
	return s
}
