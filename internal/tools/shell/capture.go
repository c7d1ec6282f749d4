package shell

import "fmt"

const tailBytes = 64 << 10

// capture keeps the beginning and the end of a command's output, however long.
type capture struct {
	limit      int
	head, tail []byte
	dropped    int
}

func (c *capture) Write(p []byte) (int, error) {
	room := min(c.limit-len(c.head), len(p))
	c.head = append(c.head, p[:room]...)
	c.tail = append(c.tail, p[room:]...)
	if extra := len(c.tail) - tailBytes; extra > 0 {
		c.tail, c.dropped = c.tail[extra:], c.dropped+extra
	}
	return len(p), nil
}

func (c *capture) String() string {
	if c.dropped == 0 {
		return string(c.head) + string(c.tail)
	}
	return fmt.Sprintf("%s\n[%d bytes of output were dropped]\n%s", c.head, c.dropped, c.tail)
}
