//go:build !unix

package procgroup

const supported = false

func (c *Cmd) start() error { return c.Cmd.Start() }
